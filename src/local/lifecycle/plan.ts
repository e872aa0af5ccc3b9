import type { RunState } from "../../process/gate.ts";
import type { MemberDefinition } from "../definition.ts";
import type { PlannedStep } from "../events.ts";
import { describeExit } from "../state/evidence.ts";
import type { Instance } from "../state/journal.ts";

export interface Found {
  instance: Instance;
  state: RunState;
  isFromThisBoot: boolean;
}

/** What it takes to have exactly one instance of a member, on its present definition. */
export function planMember(definition: MemberDefinition, found: Found | undefined): PlannedStep {
  const step = (action: PlannedStep["action"], reason: string) => ({
    member: definition.name,
    action,
    reason,
  });
  if (!found) return step("start", "it is not running");
  const { instance, state, isFromThisBoot } = found;
  const isRunning = state.kind === "running";
  const renew = isRunning ? "replace" : "start";
  if (instance.stop) return step(renew, "it was being stopped");
  if (instance.revision !== definition.revision) return step(renew, "its definition changed");
  if (isRunning) return step("reuse", "it is running");
  if (instance.assumedDone) return step("reuse", "it is assumed to have completed");
  if (!isFromThisBoot) return step("start", "the machine has restarted");
  if (state.kind !== "exited") return step("start", "it never ran");
  const hasCompleted = instance.traits.oneShot && (instance.ready || state.exitCode === 0);
  return hasCompleted
    ? step("reuse", "it has completed")
    : step("start", `it ${describeExit(state.exitCode)}`);
}

/** A member and everything that it depends on, directly or not. */
export function withDependencies(name: string, members: MemberDefinition[]): MemberDefinition[] {
  const byName = new Map(members.map((member) => [member.name, member]));
  const needed = new Set([name]);
  for (const each of needed) for (const other of byName.get(each)?.traits.dependsOn ?? []) needed.add(other);
  return members.filter((member) => needed.has(member.name));
}
