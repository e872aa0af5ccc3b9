import { childPath, type ResourceChange } from "../../aws/change-set.ts";
import type { LiveResource } from "../../aws/stacks.ts";
import { groupBy } from "../../core/data.ts";
import { listNameUses } from "../../template/references.ts";
import { isKnownIdentifier } from "../identifiers.ts";
import { probeResource } from "../probe.ts";
import { type Check, notChecked, type Prediction } from "./prediction.ts";
import { propertiesOf } from "./property-changes.ts";
import { isSurelyReplaced, type StackChange } from "./stack-changes.ts";

/** One way in which the update needs a resource that the stack already has. */
interface Need {
  logicalId: string;
  why: string;
  isCertain: boolean;
}

/** CloudFormation does not notice a deletion by hand until an update changes or reads what is gone. */
export const checkDeadReads: Check = async ({ aws }, stack) => {
  const needs = groupBy(needsOf(stack), ({ logicalId }) => logicalId);
  if (needs.size === 0) return [];
  // The change set gives the physical ids of what it changes, so only other resources take a call.
  const changed = stack.changes.filter(({ logicalId, physicalId }) => physicalId && needs.has(logicalId));
  const candidates: Array<Omit<LiveResource, "status">> =
    changed.length === needs.size ? changed : await stack.resources();
  const needed = candidates.filter(
    ({ logicalId, resourceType, physicalId = "" }) =>
      needs.has(logicalId) && isKnownIdentifier(resourceType, physicalId),
  );
  const probed = await Promise.all(
    needed.map(async (resource) => {
      const path = childPath(stack.path, resource.logicalId);
      return { ...resource, path, ...(await probeResource(aws, resource)) };
    }),
  );
  const doubts = probed.flatMap((one) => (one.state === "unknown" ? [`${one.path}: ${one.reason}`] : []));
  const predictions = probed
    .filter(({ state }) => state === "absent")
    .map(({ logicalId, path, physicalId }): Prediction => {
      const uses = needs.get(logicalId) ?? [];
      const isCertain = uses.some((use) => use.isCertain);
      return {
        code: "RESOURCE_DELETED",
        message: `${path} (${physicalId}) was deleted outside CloudFormation, and this update ${isCertain ? "needs" : "may need"} it.`,
        evidence: [...new Set(uses.map(({ why }) => why))],
        remedy: "Take it out of the template, or bring it back with stackwright repair recreate.",
        isCertain,
        recreate: path,
      };
    });
  return [...predictions, ...(doubts.length > 0 ? [notChecked("RESOURCE_DELETED", ...doubts)] : [])];
};

function needsOf(stack: StackChange): Need[] {
  const { changes, after, live } = stack;
  if (!live) return [];
  const isRenewed = (change: ResourceChange) => change.action === "Add" || isSurelyReplaced(stack, change);
  const renewed = new Set(changes.filter(isRenewed).map(({ logicalId }) => logicalId));
  const mayBeRenewed = new Set(
    changes.filter((c) => c.replacement === "Conditional").map((c) => c.logicalId),
  );
  const needs = changes.flatMap((change) => {
    const { action, logicalId, path, details } = change;
    if (action !== "Add" && action !== "Modify") return [];
    // A change that only follows from another may turn out to be none.
    const sure = details.filter(({ isDynamic }) => !isDynamic);
    const isCertain = action === "Add" || sure.length > 0;
    const isWritten = sure.some(({ attribute }) => attribute === "Properties" || attribute === "Tags");
    const reads = listNameUses(propertiesOf(after, logicalId), ["", ""])
      .filter(({ kind, name }) => kind !== "Condition" && Object.hasOwn(after.template.Resources, name))
      .map(({ name, attribute }) => ({
        logicalId: name,
        why: `${path} reads ${attribute ? `its ${attribute}` : "it"}.`,
        // A Ref gives the stored id without asking, and only the service may then object.
        isCertain: isCertain && attribute !== undefined,
      }));
    return [{ logicalId, why: `${path} itself is changed.`, isCertain: isWritten }, ...reads];
  });
  return needs
    .filter(({ logicalId }) => !renewed.has(logicalId))
    .map((need) => ({ ...need, isCertain: need.isCertain && !mayBeRenewed.has(need.logicalId) }));
}
