import { expect, test } from "vitest";
import { runCli, startCli } from "../support/cli.js";
import { tempFile } from "../support/files.js";
import { useAccount } from "../support/stacks.js";

const TEMPLATE = `Parameters:
  Label: { Type: String, Default: a }
Resources:
  Orders: { Type: "AWS::DynamoDB::Table" }
  Slow:
    Type: AWS::SNS::Topic
    Properties: { DisplayName: !Ref Label }
`;
const deployArgs = (text = TEMPLATE) => [
  "deploy",
  "--template-file",
  tempFile("app.yaml", text),
  "--stack-name",
  "shop",
];

test("a stack's whole life has the documented exit codes and JSON lines", async () => {
  const { env } = await useAccount();
  const run = (...args) => runCli([...args, "--json"], { env });
  const created = await run(...deployArgs());
  expect(created).toMatchObject({ code: 0, stderr: "", result: { outcome: "succeeded" } });
  for (const { type, time } of created.events)
    expect([typeof type, new Date(time).toISOString()]).toEqual(["string", time]);
  expect(await run(...deployArgs())).toMatchObject({ code: 0, result: { outcome: "unchanged" } });
  const refused = await run("destroy", "shop", "--yes");
  expect(refused).toMatchObject({ code: 3, result: { outcome: "refused", code: "DATA_LOSS" } });
  expect(await run(...refused.result.commands[0])).toMatchObject({
    code: 0,
    result: { status: "DELETE_COMPLETE" },
  });
});

test("an empty name, as from an unset variable, is not taken for the account's first stack", async () => {
  const { env } = await useAccount();
  await runCli(deployArgs(), { env });
  for (const args of [
    ["cancel", ""],
    ["drift", ""],
    ["repair", "forget", "", "Slow", "--confirm", "Slow"],
  ]) {
    const ended = await runCli([...args, "--json"], { env });
    expect(ended).toMatchObject({ code: 2, result: { code: "BAD_STACK_NAME" } });
  }
});

test("a broken file gets its file, line and cause before any AWS call", async () => {
  const aws = await useAccount();
  const { code, stderr } = await runCli(deployArgs(TEMPLATE.replace("!Ref Label", "!Ref Lable")), {
    env: aws.env,
  });
  expect(code).toBe(2);
  expect(stderr).toMatch(/app\.yaml:7.*Lable.*Did you mean Label\?/);
  expect(aws.requests).toEqual([]);
});

test.each([["--timeout", "soon"], ["--cancel-after-failures", "0"], ["--expect-account", "12"], ["--nope"]])(
  "%s %s is invalid, in JSON too",
  async (...flag) => {
    const { code, result } = await runCli([...deployArgs(), ...flag, "--json"]);
    expect([code, result.outcome, result.code]).toEqual([2, "invalid", "BAD_USAGE"]);
  },
);

test.each(["SIGINT", "SIGTERM"])(
  "%s detaches, leaves the stack at work and says how to come back",
  async (signal) => {
    const aws = await useAccount({ resources: { Slow: { seconds: 3_600 } } });
    const deploy = startCli([...deployArgs(), "--json"], { env: aws.env });
    await deploy.printed(/"path":"Slow","resourceType":"[^"]+"(,"physicalId":"[^"]+")?,"status"/);
    deploy.child.kill(signal);
    const { code, result } = await deploy.done;
    expect([code, result.outcome]).toEqual([130, "interrupted"]);
    expect(result.remedy).toContain("stackwright watch shop --region us-east-1");
    expect((await aws.describe()).StackStatus).toBe("CREATE_IN_PROGRESS");
  },
);

test.each([
  ["NO_CREDENTIALS", { AWS_ACCESS_KEY_ID: "", AWS_SECRET_ACCESS_KEY: "" }],
  ["NO_REGION", { AWS_REGION: "", AWS_DEFAULT_REGION: "" }],
])("%s is one clear message", async (expected, missing) => {
  const { env } = await useAccount();
  const { code, result } = await runCli(["watch", "shop", "--json"], { env: { ...env, ...missing } });
  expect([code, result.code]).toEqual([2, expected]);
});
