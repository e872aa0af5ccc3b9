import type { OpenUpdate, Stack } from "../model.ts";
import { setStackStatus } from "./events.ts";
import type { Operation } from "./operation.ts";
import { byDeletionPolicy, cleanUp, removeAll } from "./removal.ts";
import { goBack, madeByUpdate } from "./rollback.ts";

const openUpdateOf = (stack: Stack) => stack.update as OpenUpdate;

/** From `UPDATE_COMPLETE_CLEANUP_IN_PROGRESS`. A removed resource goes under the policy that was deployed with it. */
export async function finishUpdate(operation: Operation, stack: Stack): Promise<void> {
  const { resources } = stack.deployment;
  const removed = [...stack.resources.values()].filter(({ planned }) => !resources.has(planned.logicalId));
  const replaced = openUpdateOf(stack).replaced.map((resource) => ({
    resource,
    policy: (resources.get(resource.planned.logicalId) ?? resource.planned).updateReplacePolicy,
  }));
  const reason = await cleanUp(operation, stack, [...removed.map(byDeletionPolicy), ...replaced]);
  setStackStatus(operation, stack, "UPDATE_COMPLETE", reason);
}

/** From `UPDATE_ROLLBACK_IN_PROGRESS`. Resolves to the failure, or `""`. */
export async function rollBackUpdate(operation: Operation, stack: Stack): Promise<string> {
  const failure = await goBack(operation, stack, openUpdateOf(stack));
  if (failure) setStackStatus(operation, stack, "UPDATE_ROLLBACK_FAILED", failure);
  else setStackStatus(operation, stack, "UPDATE_ROLLBACK_COMPLETE_CLEANUP_IN_PROGRESS");
  return failure;
}

/** From `UPDATE_ROLLBACK_COMPLETE_CLEANUP_IN_PROGRESS`. */
export async function finishRollback(operation: Operation, stack: Stack): Promise<void> {
  const reason = await cleanUp(operation, stack, madeByUpdate(operation, stack, openUpdateOf(stack)));
  setStackStatus(operation, stack, "UPDATE_ROLLBACK_COMPLETE", reason);
}

/** From `IMPORT_ROLLBACK_IN_PROGRESS`. */
export async function rollBackImport(operation: Operation, stack: Stack): Promise<void> {
  const update = openUpdateOf(stack);
  await goBack(operation, stack, update);
  for (const logicalId of update.before.keys()) stack.resources.delete(logicalId);
  stack.update = undefined;
  setStackStatus(operation, stack, "IMPORT_ROLLBACK_COMPLETE");
}

/** From `DELETE_IN_PROGRESS`. Resolves to the failure, or `""`. */
export async function deleteResources(
  operation: Operation,
  stack: Stack,
  retained: string[] = [],
): Promise<string> {
  stack.deletedAt = operation.world.now();
  stack.changeSetId = undefined;
  await operation.world.sleep(0);
  const failure = await removeAll(operation, stack, (resource) =>
    retained.includes(resource.planned.logicalId)
      ? { resource, policy: "Retain" }
      : byDeletionPolicy(resource),
  );
  if (!failure) stack.update = undefined;
  setStackStatus(operation, stack, failure ? "DELETE_FAILED" : "DELETE_COMPLETE", failure || undefined);
  return failure;
}
