// Kills each repair with SIGKILL at an AWS request, before and after it takes effect, and resumes it.
// By default that is every request that changes something. npm run test:sweep makes it every request.
import { describe, expect, onTestFinished, test } from "vitest";
import { runCli, startCli } from "../support/cli.js";
import { fastClock } from "../support/clock.js";
import { startFaultProxy } from "../support/fault-proxy.js";
import { tempFile } from "../support/files.js";
import { CASES, isFull, mutates, REPAIRS, verbOf, watchAccount } from "./cases.js";

const counts = (request) => isFull || mutates(request);

function commandFor(name) {
  const { targets = [], resources = {}, confirm, startEmpty, templateBody, journal } = REPAIRS[name].options;
  return [
    ...[
      "repair",
      verbOf(name),
      "shop",
      ...targets,
      ...Object.entries(resources).map((pair) => pair.join("=")),
    ],
    ...["--json", "--confirm", ...confirm],
    ...(startEmpty ? ["--start-empty"] : []),
    ...(templateBody ? ["--template-file", tempFile("app.json", templateBody)] : []),
    ...(journal ? ["--journal", journal] : []),
  ];
}

/** Runs a repair, killed at its `nth` request that counts, then finishes it. Gives the state that it ends in. */
async function endState(name, nth, moment) {
  const { journal } = REPAIRS[name].options;
  const aws = await REPAIRS[name].prepare();
  const stateAfter = watchAccount(aws, journal);
  const command = commandFor(name);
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
  if (first.signal) result = await aws.resume({ journal, clock: fastClock(50) });
  // Killed before its journal was written, it has changed nothing, and the same command starts it.
  if (result.code === "NO_OPEN_REPAIR" && !first.stdout.includes('"repair-step"')) {
    ({ result } = await runCli(command, { env: aws.env }));
  }
  await proxy.close();
  return { state: await stateAfter(result), wasKilled: first.signal !== null };
}

describe.each(CASES)("%s", (name) => {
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
