import { execFile } from "node:child_process";
import { cpSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { beforeAll, expect, test } from "vitest";
import { tempApp, useApps } from "../cdk/apps.js";
import { queue } from "../cdk/assembly.js";
import { runCli } from "../support/cli.js";
import { TEST_DATA, tempFolder } from "../support/files.js";
import { npmProgram } from "../support/tools.js";

let program;
beforeAll(async () => {
  program = await npmProgram("cdk");
});

/** Both tools' deploys of an assembly. Each gives how many change sets it executed. */
async function useTools() {
  const account = await useApps();
  const home = tempFolder();
  const env = { ...process.env, ...account.env, HOME: home };
  const counting =
    (deploy) =>
    async (app, ...flags) => {
      const before = account.count("ExecuteChangeSet");
      await deploy(["deploy", "--app", app, "--all", "--require-approval", "never", ...flags]);
      return account.count("ExecuteChangeSet") - before;
    };
  return {
    account,
    cdk: counting((args) =>
      promisify(execFile)(process.execPath, [program, ...args, "--no-notices"], { env, cwd: home }),
    ),
    ours: counting(async (args) => expect(await runCli(args, { env, cwd: home })).toMatchObject({ code: 0 })),
  };
}

test("the CDK CLI and ours alternate on one stack, and each sees no change after the other", async () => {
  const { account, cdk, ours } = await useTools();
  const version = (number) =>
    tempApp({
      Shop: {
        Parameters: { Size: { Type: "String" } },
        Resources: { Jobs: queue(30 * number) },
        code: { "index.js": `version ${number}` },
        properties: { tags: { release: `${number}` }, terminationProtection: number === 2 },
      },
    });
  const [v1, v2, v3] = [1, 2, 3].map(version);
  const size = ["--parameters", "Shop:Size=large"];

  expect([await ours(v1, ...size), await cdk(v1, ...size)]).toEqual([1, 0]);
  expect([await cdk(v2), await ours(v2)]).toEqual([1, 0]);
  expect([await ours(v3), await cdk(v3)]).toEqual([1, 0]);
  // Neither needed a change set to see it.
  expect(account.count("CreateChangeSet")).toBe(3);
  expect(account.count("UpdateTerminationProtection")).toBe(2);
});

test.skipIf(!TEST_DATA)("on the sample app neither changes a resource after the other", async () => {
  const { account, cdk, ours } = await useTools();
  const [v1, v2] = ["cdk-v1", "cdk-v2"].map((name) => {
    const copy = tempFolder();
    cpSync(join(TEST_DATA, "samples", name), copy, { recursive: true });
    return copy;
  });
  async function resourceEvents() {
    const stacks = await Promise.all(
      ["Network", "Data", "Solo", "App"].map((StackName) =>
        account.cloudFormation.describeStackResources({ StackName }),
      ),
    );
    return stacks.flatMap(({ StackResources }) =>
      StackResources.filter(({ ResourceType }) => ResourceType !== "AWS::CloudFormation::Stack"),
    );
  }

  expect(await ours(v1)).toBe(4);
  const created = await resourceEvents();
  await cdk(v1);
  expect(await resourceEvents()).toEqual(created);
  await cdk(v2);
  expect(await resourceEvents()).not.toEqual(created);
  expect(await ours(v2)).toBe(0);
});
