import { groupBy } from "../core/data.ts";
import { parseLiveTemplate } from "./parse.ts";
import { listReferences, type Reference } from "./references.ts";

// CloudFormation resolves a modified resource's references again, inbound and outbound, and fails the update
// when one reaches a resource that was deleted by hand. These two guards foresee that.

export interface DeadReferenceFromTarget {
  pendingTarget: string;
  deadReferences: string[];
}

/** One resource reading a value of another. `DependsOn` only orders, and reads nothing. */
export function readsResource({ section, kind, from, to }: Reference): boolean {
  return section === "Resources" && kind !== "DependsOn" && from !== to;
}

function readsIn(liveBody: string, stackName: string): Reference[] {
  return listReferences(parseLiveTemplate(liveBody, `the live template of ${stackName}`)).filter(
    readsResource,
  );
}

/** The resources that read any target, other targets included. Outputs do not count. */
export function findTargetReferrers(
  liveBody: string,
  targets: readonly string[],
  stackName: string,
): string[] {
  const wanted = new Set(targets);
  const reads = readsIn(liveBody, stackName).filter(({ to }) => wanted.has(to));
  return [...new Set(reads.map(({ from }) => from))];
}

/** The targets still to be modified that read a dead resource. */
export function findDeadReferencesFromTargets(
  liveBody: string,
  pendingTargets: readonly string[],
  deadTargets: readonly string[],
  stackName: string,
): DeadReferenceFromTarget[] {
  const [pending, dead] = [new Set(pendingTargets), new Set(deadTargets)];
  const doomed = readsIn(liveBody, stackName).filter(({ from, to }) => pending.has(from) && dead.has(to));
  return [...groupBy(doomed, ({ from }) => from)].map(([pendingTarget, reads]) => ({
    pendingTarget,
    deadReferences: [...new Set(reads.map(({ to }) => to))],
  }));
}
