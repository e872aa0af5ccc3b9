import type { DeployedTemplate } from "../../aws/deployed-template.ts";
import type { LiveResource } from "../../aws/stacks.ts";
import { own } from "../../core/data.ts";
import { RESTORED_BY } from "../../diagnosis/drift/mend.ts";
import { removalPoliciesOf } from "../../template/removal-policy.ts";
import { isRetaining, typeFacts } from "../../template/type-facts.ts";
import type { Leaving, RemovalRecord } from "../journal/record.ts";
import type { Existence } from "./existence.ts";

interface Circumstances {
  repair: RemovalRecord["repair"];
  isTarget: boolean;
  deployed: DeployedTemplate;
  existence: Existence;
}

/** A resource whose existence is in doubt is treated as alive. */
export function fateOf(
  live: LiveResource,
  { repair, isTarget, deployed, existence }: Circumstances,
): Leaving {
  const { logicalId, resourceType, physicalId } = live;
  const leaving = { logicalId, resourceType, physicalId, isTarget };
  const { deployed: policy = "whatever its condition chooses", gentlest } = removalPoliciesOf(
    deployed,
    logicalId,
  );
  const probe = existence.probes.get(logicalId);
  // Under a retaining policy the removal deletes nothing, so a probe that is wrong costs nothing.
  if (probe?.state === "absent" || (probe?.missedBy === "probe" && isRetaining(policy)))
    return { ...leaving, fate: "Dead" };
  const fate = repair === "forget" ? "Retain" : gentlest;
  const fits = policy === fate || (fate === "Retain" && isRetaining(policy));
  return { ...leaving, fate, flippedFrom: fits ? undefined : policy };
}

export function describeFate({
  logicalId,
  resourceType,
  physicalId,
  isTarget,
  fate,
  flippedFrom,
  start,
}: Leaving): string {
  const what = `${logicalId} (${[resourceType, physicalId].filter(Boolean).join(" ")})`;
  const subject = isTarget ? what : `${what} refers to a target and goes with it: it`;
  const isWeakened = fate !== "Retain" && flippedFrom !== undefined && flippedFrom !== "Delete";
  const overrides = isWeakened ? ` This overrides its DeletionPolicy of ${flippedFrom}.` : "";
  const restore = own(RESTORED_BY, resourceType);
  const window = restore
    ? ` If it is only scheduled for deletion, this can end the chance to get it back with ${restore}.`
    : "";
  const data = start === "shared" ? "Any data that its cluster or source lacks" : "Its data";
  const loss = `${typeFacts(resourceType).holdsData ? data : "Whatever it holds"} is lost for good.`;
  const fates = {
    Dead: `is already gone, and only leaves the stack.${window}`,
    Retain: "leaves the stack and lives on, unmanaged.",
    Snapshot: "is destroyed after a final snapshot.",
    Delete: isTarget ? `is destroyed with no snapshot. ${loss}` : "is deleted, and holds no data.",
  };
  return `${subject} ${fates[fate]}${overrides}`;
}

export function describeRetained(resources: Leaving[]): string[] {
  const kept = resources.filter(({ fate }) => fate === "Retain");
  return kept.map(({ logicalId, physicalId }) => `${logicalId} lives on as ${physicalId}.`);
}
