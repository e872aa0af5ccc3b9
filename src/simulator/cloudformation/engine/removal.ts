import { groupBy } from "../../../core/data.ts";
import type { Stack, StackResource } from "../model.ts";
import { childOf } from "../stacks.ts";
import { playScenario } from "./behaviour.ts";
import { setResourceStatus } from "./events.ts";
import { runGraph } from "./graph.ts";
import { handlerFor } from "./handlers.ts";
import { failedTo, type Operation, reasonFor, type Step } from "./operation.ts";

/** A resource that is to leave its stack, under the policy that decides its fate. */
export interface Removal {
  resource: StackResource;
  policy: string;
}

const CLEANUP_TRIES = 3;

export const byDeletionPolicy = (resource: StackResource): Removal => ({
  resource,
  policy: resource.planned.deletionPolicy,
});

/** For a resource that leaves because the operation that added it is being rolled back. An import is only let go. */
export function byRollbackPolicy(
  { retainExceptOnCreate }: Operation,
  resource: StackResource,
  imported: ReadonlySet<string>,
): Removal {
  const { logicalId, deletionPolicy: policy } = resource.planned;
  if (imported.has(logicalId)) return { resource, policy: "Retain" };
  const isWaived = policy === "RetainExceptOnCreate" || (policy === "Retain" && retainExceptOnCreate);
  return { resource, policy: isWaived ? "Delete" : policy };
}

async function remove(step: Step, policy: string): Promise<boolean> {
  const { physicalId, unfinished } = step.resource;
  if (!physicalId || policy.startsWith("Retain")) {
    setResourceStatus(step, physicalId ? "DELETE_SKIPPED" : "DELETE_COMPLETE");
    return true;
  }
  setResourceStatus(step, "DELETE_IN_PROGRESS");
  try {
    await playScenario(step, "delete");
    await handlerFor(step).delete(step, policy === "Snapshot" && unfinished !== "create");
    setResourceStatus(step, "DELETE_COMPLETE");
    return true;
  } catch (error) {
    setResourceStatus(step, "DELETE_FAILED", reasonFor(error, step, "deletion"));
    return false;
  }
}

/** Referrers go before what they refer to. */
function inReverseOrder(
  removals: Removal[],
  visit: (removal: Removal) => Promise<boolean>,
): Promise<Removal[]> {
  const edges = removals.flatMap((removal) =>
    removal.resource.planned.dependsOn.map((on) => ({ on, removal })),
  );
  const referrers = groupBy(edges, ({ on }) => on);
  const after = ({ resource }: Removal) =>
    (referrers.get(resource.planned.logicalId) ?? []).map(({ removal }) => removal);
  return runGraph({ nodes: removals, after, visit });
}

/** Empties a stack. What a resource that cannot be deleted depends on stays too. Resolves to the failure, or `""`. */
export async function removeAll(
  operation: Operation,
  stack: Stack,
  removalOf: (resource: StackResource) => Removal,
) {
  const remaining = [...stack.resources.values(), ...(stack.update?.replaced ?? [])].filter(
    ({ status }) => status !== "DELETE_COMPLETE" && status !== "DELETE_SKIPPED",
  );
  const failed = await inReverseOrder(remaining.map(removalOf), ({ resource, policy }) =>
    remove({ operation, stack, resource }, policy),
  );
  return failedTo(
    "delete",
    failed.map(({ resource }) => resource.planned.logicalId),
  );
}

/**
 * Ends an open update, here and in nested stacks. It cannot fail: what survives three tries is dropped from the
 * stack and lives on. Resolves to the status reason, which says so.
 */
export async function cleanUp(operation: Operation, stack: Stack, removals: Removal[]) {
  const leaving = new Set(removals.map(({ resource }) => resource));
  const children = [...stack.resources.values()]
    .filter((resource) => !leaving.has(resource) && childOf(operation.world, resource)?.update)
    .map((resource) => operation.nestedStacks.cleanUp({ operation, stack, resource }));
  let hasOrphans = false;
  const removed = inReverseOrder(removals, async ({ resource, policy }) => {
    let isGone = false;
    for (let tries = 0; tries < CLEANUP_TRIES && !isGone; tries++)
      isGone = await remove({ operation, stack, resource }, policy);
    hasOrphans ||= !isGone;
    const { logicalId } = resource.planned;
    if (stack.resources.get(logicalId) === resource) stack.resources.delete(logicalId);
    return true;
  });
  await Promise.all([removed, ...children]);
  stack.update = undefined;
  return hasOrphans ? "Update successful. One or more resources could not be deleted." : undefined;
}
