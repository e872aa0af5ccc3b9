import { advise, type Finding } from "../../core/finding.ts";
import type { MemberStatus } from "../events.ts";
import { describeExit, type Evidence, resultIsUnknown, type Stack } from "../state/evidence.ts";
import type { Instance, Member } from "../state/journal.ts";
import { unprovenProcesses, unsettledOperation } from "./settlement.ts";
import { unconfirmedStops } from "./stop-requests.ts";

export function memberStatuses(members: Member[], evidence: Evidence): MemberStatus[] {
  return members
    .filter(({ excluded }) => !excluded)
    .map(({ name, state, instance }) =>
      instance
        ? { name, ...instanceStatus(instance, evidence) }
        : { name, state: state === "failed" ? state : "stopped", pid: null },
    );
}

function instanceStatus(instance: Instance, evidence: Evidence): Omit<MemberStatus, "name"> {
  const { process, ready, restarts, traits, stop } = instance;
  const run = evidence.stateOf(instance);
  const facts = { restarts, address: traits.address, stopRequest: stop?.id };
  if (run.kind === "running") {
    return {
      state: "running",
      pid: process.pid,
      ready,
      startedAt: new Date(instance.startedAt).toISOString(),
      ...facts,
    };
  }
  if (run.kind === "changing" && run.towards === "running") return { state: "starting", pid: null, ...facts };
  if (run.kind === "unknown" || resultIsUnknown(instance, run))
    return { state: "unknown", pid: null, ...facts };
  const exitCode = run.kind === "exited" ? run.exitCode : undefined;
  if (traits.oneShot && (ready || exitCode === 0))
    return { state: "completed", pid: null, exitCode, ...facts };
  const survivors = evidence.treeOf(instance).map(({ pid }) => pid);
  const ended = { pid: null, exitCode, survivors: survivors.length > 0 ? survivors : undefined, ...facts };
  if (evidence.willRestart(instance)) return { state: "restarting", ...ended };
  return {
    state: run.kind === "never-ran" || (stop && survivors.length === 0) ? "stopped" : "exited",
    ...ended,
  };
}

const UP = ["local", "up"];

/** What needs attention in a stack that no command is changing. */
export function findingsOf(stack: Stack, members: MemberStatus[], evidence: Evidence): Finding[] {
  const { journal } = stack;
  const operation = unsettledOperation(journal);
  const anyRuns = members.some(({ state }) => state === "running");
  const findings: (Finding | false | undefined)[] = [
    unprovenProcesses(stack, evidence),
    unconfirmedStops(journal, evidence),
    operation && {
      code: "OPERATION_UNSETTLED",
      message: `The ${operation.kind} of ${operation.recordedAt} was interrupted.`,
      ...advise("Either command settles it:", UP, ["local", "down"]),
    },
    anyRuns &&
      !evidence.keeperRuns() && {
        code: "KEEPER_GONE",
        message: "The keeper is not running, so restarts are paused and logs are not rotated.",
        ...advise("Members run on. To replace it:", UP),
      },
    ...members.map((member) => memberFinding(member, anyRuns)),
  ];
  return findings.filter((finding) => typeof finding === "object");
}

function memberFinding(
  { name, state, ready, exitCode, survivors, stopRequest }: MemberStatus,
  anyRuns: boolean,
): Finding | undefined {
  const advice = advise("See why, then bring it back:", ["local", "logs", name], UP);
  if (stopRequest !== undefined) {
    return {
      code: "MEMBER_STOPPING",
      message: `${name} has been asked to stop.`,
      ...advise("To finish that:", ["local", "down"]),
    };
  }
  if (state === "exited" || state === "restarting") {
    const evidence = survivors && [`still running from it: PID ${survivors.join(", ")}`];
    return { code: "MEMBER_EXITED", message: `${name} ${describeExit(exitCode)}.`, evidence, ...advice };
  }
  if (state === "unknown")
    return { code: "MEMBER_STATE_UNKNOWN", message: `What became of ${name} is unknown.`, ...advice };
  if (ready === false)
    return { code: "MEMBER_NOT_READY", message: `${name} has not been seen ready.`, ...advice };
  const isMissing = state === "failed" || (state === "stopped" && anyRuns);
  return isMissing
    ? { code: "MEMBER_NOT_RUNNING", message: `${name} is not running.`, ...advice }
    : undefined;
}
