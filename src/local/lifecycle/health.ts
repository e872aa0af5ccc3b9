import { exitCodeOf } from "../../process/gate.ts";
import type { MemberStatus } from "../events.ts";
import type { Evidence } from "../state/evidence.ts";
import type { Instance, Member } from "../state/journal.ts";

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
  if (run.kind === "unknown" || evidence.resultIsUnknown(instance))
    return { state: "unknown", pid: null, ...facts };
  const exitCode = exitCodeOf(run);
  if (evidence.hasCompleted(instance)) return { state: "completed", pid: null, exitCode, ...facts };
  const survivors = evidence.treeOf(instance).map(({ pid }) => pid);
  const ended = { pid: null, exitCode, survivors: survivors.length > 0 ? survivors : undefined, ...facts };
  if (evidence.willRestart(instance)) return { state: "restarting", ...ended };
  return {
    state: run.kind === "never-ran" || (stop && survivors.length === 0) ? "stopped" : "exited",
    ...ended,
  };
}
