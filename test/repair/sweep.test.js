// Kills each repair with SIGKILL at an AWS request, before and after it takes effect, and resumes it.
// By default that is every request that changes something. npm run test:sweep makes it every request.
import { describe, expect, onTestFinished, test } from "vitest";
import { runCli, startCli } from "../support/cli.js";
import { startFaultProxy } from "../support/fault-proxy.js";
import { tempFile } from "../support/files.js";
import { shop, useRepairs } from "../support/repairs.js";
import { table, topic } from "../support/stacks.js";

const isFull = process.env.SWEEP === "long";
const counts = ({ action }) => isFull || /^(Create|Execute|Delete|Continue|Put)/.test(action);

const labelled = (DisplayName) => ({ Resources: { Stuck: topic({ DisplayName }), Alerts: topic() } });
const adopting = { Resources: { Alerts: topic(), Orders: table() } };

const REPAIRS = {
  recreate: {
    prepare: () => useRepairs(shop()),
    args: () => ["Db", "--confirm", "Db", "--start-empty"],
    snapshots: 1,
  },
  "recreate, with the journal in S3": {
    async prepare() {
      const aws = await useRepairs(shop());
      await aws.s3.createBucket({ Bucket: "journals" });
      await aws.deleteByHand("Db");
      return aws;
    },
    args: () => ["Db", "--confirm", "Db"],
    journal: "s3://journals/repairs",
    isLong: true,
  },
  forget: { prepare: () => useRepairs(shop()), args: () => ["Db", "--confirm", "Db"] },
  adopt: {
    async prepare() {
      const aws = await useRepairs({ Resources: { Alerts: topic() } });
      await aws.createByHand("AWS::DynamoDB::Table", table().Properties);
      return aws;
    },
    args: () => [
      "Orders=orders-id",
      "--confirm",
      "Orders",
      "--template-file",
      tempFile("app.json", adopting),
    ],
  },
  unstick: {
    async prepare() {
      const aws = await useRepairs(labelled("a"));
      aws.setScenario({ resources: { Stuck: { fail: ["update", "rollback"] } } });
      await aws.deploy(labelled("b"));
      return aws;
    },
    args: () => ["--confirm", "Stuck"],
  },
};

/** Runs a repair, killed at its `nth` request that counts, then finishes it. Gives the state that it ends in. */
async function endState(name, nth, moment) {
  const { prepare, args, journal } = REPAIRS[name];
  const aws = await prepare();
  const before = new Map(aws.resources().map((resource) => [resource.created, resource.generation]));
  const command = [
    "repair",
    name.split(",")[0],
    "shop",
    ...args(),
    ...(journal ? ["--journal", journal] : []),
    "--json",
  ];
  let seen = 0;
  const strike = async (request) => {
    if (!counts(request) || ++seen !== nth) return undefined;
    cli.child.kill("SIGKILL");
    await cli.done;
    return "cut";
  };
  const proxy = await startFaultProxy(aws.url, { [moment]: strike });
  onTestFinished(() => proxy.close());
  const cli = startCli(command, { env: proxy.env });
  const first = await cli.done;
  let { result } = first;
  if (first.signal) result = await aws.resume({ journal, confirm: ["Stuck"] });
  // Killed before its journal was written, it has changed nothing, and the same command starts it.
  if (result.code === "NO_OPEN_REPAIR" && !first.stdout.includes('"repair-step"')) {
    ({ result } = await runCli(command, { env: aws.env }));
  }
  await proxy.close();
  const fateOf = ({ created, generation }) =>
    before.has(created) ? (before.get(created) === generation ? "untouched" : "written") : "new";
  const state = {
    hasFinished: ["succeeded", "unchanged", "attention"].includes(result.outcome) || result.message,
    status: (await aws.describe()).StackStatus,
    template: await aws.liveTemplate(),
    resources: Object.fromEntries(aws.resources().map((one) => [one.logicalId ?? one.name, fateOf(one)])),
    snapshotsOfOriginals: aws.snapshots().map(({ sourceCreated }) => before.has(sourceCreated)),
    executions: aws.count("ExecuteChangeSet"),
    changeSets: await aws.changeSets(),
    open: (await aws.call("repairStatus", { journal })).code,
  };
  return { state, wasKilled: first.signal !== null };
}

describe.each(Object.keys(REPAIRS).filter((name) => isFull || !REPAIRS[name].isLong))("%s", (name) => {
  test("ends the same wherever it is killed", { timeout: 1_800_000 }, async () => {
    const { state: expected } = await endState(name, 0, "before");
    expect(expected).toMatchObject({ hasFinished: true, changeSets: [], open: "NO_OPEN_REPAIR" });
    expect(expected.resources.Alerts).toBe("untouched");
    expect(expected.snapshotsOfOriginals).toEqual(Array(REPAIRS[name].snapshots ?? 0).fill(true));
    let kills = 0;
    for (const moment of ["before", "after"]) {
      for (let nth = 1; ; nth++) {
        const { state, wasKilled } = await endState(name, nth, moment);
        expect(state, `killed ${moment} request ${nth}`).toEqual(expected);
        if (!wasKilled) break;
        kills++;
      }
    }
    expect(kills).toBeGreaterThanOrEqual(4);
    if (isFull) process.stdout.write(`${name}: ${kills} kills\n`);
  });
});
