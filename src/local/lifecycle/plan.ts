import { ownIdentity } from "../../process/identity.ts";
import type { MemberDefinition } from "../definition.ts";
import type { PlannedStep } from "../events.ts";
import { describeExit, type Evidence } from "../state/evidence.ts";
import type { Instance, StackJournal } from "../state/journal.ts";

type Decision = [action: PlannedStep["action"], reason: string];

/** A step for each of `members`. With `restarting`, that one is renewed and no other that runs is touched. */
export function planMembers(
  journal: StackJournal,
  members: MemberDefinition[],
  evidence: Evidence,
  restarting?: string,
): PlannedStep[] {
  const instances = new Map(journal.members.map(({ name, instance }) => [name, instance]));
  function decide({ name, revision }: MemberDefinition): Decision {
    const instance = instances.get(name);
    const renew = instance && evidence.runs(instance) ? "replace" : "start";
    if (name === restarting) return [renew, "it was asked for"];
    if (!instance) return [renew, "it is not running"];
    if (instance.stop) return [renew, "it was being stopped"];
    if (!restarting && instance.revision !== revision) return [renew, "its definition changed"];
    return keepOrStart(instance, evidence);
  }
  return members.map((definition) => {
    const [action, reason] = decide(definition);
    return { member: definition.name, action, reason };
  });
}

function keepOrStart(instance: Instance, evidence: Evidence): Decision {
  const state = evidence.stateOf(instance);
  if (state.kind === "running") return ["reuse", "it is running"];
  if (instance.assumedDone) return ["reuse", "it is assumed to have completed"];
  if (instance.process.boot !== ownIdentity().boot) return ["start", "the machine has restarted"];
  if (state.kind !== "exited") return ["start", "it never ran"];
  return evidence.hasCompleted(instance)
    ? ["reuse", "it has completed"]
    : ["start", `it ${describeExit(state.exitCode)}`];
}

/** A member and everything that it depends on, directly or not. */
export function withDependencies(name: string, members: MemberDefinition[]): MemberDefinition[] {
  const byName = new Map(members.map((member) => [member.name, member]));
  const needed = new Set([name]);
  for (const each of needed) for (const other of byName.get(each)?.traits.dependsOn ?? []) needed.add(other);
  return members.filter((member) => needed.has(member.name));
}
