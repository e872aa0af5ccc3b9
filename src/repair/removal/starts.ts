import { groupBy } from "../../core/data.ts";
import { namesAnd } from "../../core/words.ts";
import type { StaticScope } from "../../template/evaluate.ts";
import { removalPoliciesOf } from "../../template/removal-policy.ts";
import type { Leaving } from "../journal/record.ts";
import { sourceDigest } from "./restoring.ts";
import { idsOf } from "./templates.ts";

const STARTS = {
  empty: "empty",
  restored: "from the snapshot that the template names",
  shared: "with the data of its cluster or source",
};

/** Notes what each resource's successor would hold at first, under the template of `scope`. */
export function withStarts(resources: Leaving[], scope: StaticScope): Leaving[] {
  return resources.map((resource) => ({ ...resource, start: startOf(resource, scope) }));
}

function startOf(resource: Leaving, scope: StaticScope): Leaving["start"] {
  if (sourceDigest(scope, resource)) return "restored";
  // Of database instances, only a cluster's and a replica get no snapshot.
  const isInstance = resource.resourceType === "AWS::RDS::DBInstance";
  return isInstance && removalPoliciesOf(scope, resource.logicalId).gentlest === "Delete"
    ? "shared"
    : "empty";
}

export function describeStarts(resources: Leaving[], mayPause: boolean): string[] {
  const targets = resources.filter(({ isTarget }) => isTarget);
  return [...groupBy(targets, ({ start = "empty" }) => start)].map(([start, alike]) => {
    const pauses = mayPause && alike.some(({ fate }) => fate === "Snapshot");
    const unless = pauses ? ", unless you restore the final snapshot at the pause" : "";
    return `The new ${namesAnd(idsOf(alike), "starts", "start")} ${STARTS[start]}${unless}.`;
  });
}
