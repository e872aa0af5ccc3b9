import { absenceOf, findResource } from "../../cloud-control/resources.ts";
import { handlerFailure } from "../../provider.ts";
import type { OpenUpdate, Stack, StackResource } from "../model.ts";
import { playScenario } from "./behaviour.ts";
import { setResourceStatus } from "./events.ts";
import { runUntilFailure } from "./graph.ts";
import { handlerFor } from "./handlers.ts";
import { failedTo, type Operation, reasonFor, type Step } from "./operation.ts";
import { byRollbackPolicy, type Removal } from "./removal.ts";

/** Puts back each resource that the open update began on, deleting none. Resolves to the failure, or `""`. */
export async function goBack(operation: Operation, stack: Stack, update: OpenUpdate): Promise<string> {
  const { resources } = update.previous;
  stack.deployment = { ...update.previous, roleArn: stack.deployment.roleArn };
  stack.outputs = update.previousOutputs;
  stack.changeSetId = undefined;
  for (const resource of stack.resources.values())
    if (resource.rollback === "failed") resource.rollback = undefined;
  await operation.world.sleep(0);
  const failed = await runUntilFailure(
    { nodes: resources.keys(), after: (logicalId) => resources.get(logicalId)?.dependsOn ?? [] },
    async (logicalId, signal) => {
      const current = stack.resources.get(logicalId);
      const before = update.before.get(logicalId);
      if (current && before)
        return restore({ operation, stack, resource: { ...before }, signal }, update, current);
      if (current) current.planned = resources.get(logicalId) ?? current.planned;
      return true;
    },
  );
  return failedTo("update", failed);
}

async function restore(step: Step, update: OpenUpdate, attempted: StackResource): Promise<boolean> {
  const { stack, resource } = step;
  const { logicalId } = resource.planned;
  stack.resources.set(logicalId, resource);
  const wasReplaced = update.replaced.some((old) => old.planned.logicalId === logicalId);
  if (attempted.physicalId !== resource.physicalId) {
    update.replaced = update.replaced.filter(
      (old) => old.planned.logicalId !== logicalId || old.physicalId !== resource.physicalId,
    );
    update.replaced.push(attempted);
  }
  try {
    if (attempted.rollback === "skipped" && attempted.status === "UPDATE_FAILED")
      resource.rollback = "skipped";
    else await undo(step, update, wasReplaced);
    setResourceStatus(step, "UPDATE_COMPLETE");
    update.before.delete(logicalId);
    return true;
  } catch (error) {
    resource.rollback = step.signal?.aborted ? undefined : "failed";
    setResourceStatus(step, "UPDATE_FAILED", reasonFor(error, step, "update"));
    return false;
  }
}

async function undo(step: Step, update: OpenUpdate, wasReplaced: boolean): Promise<void> {
  const { planned, physicalId } = step.resource;
  setResourceStatus(step, "UPDATE_IN_PROGRESS");
  await playScenario(step, "rollback");
  const written = update.written.get(planned.logicalId);
  if (written) await handlerFor(step).rollBack(step, written);
  else if (wasReplaced && !findResource(step.operation.world, planned.type, physicalId))
    throw handlerFailure(absenceOf(planned.type, physicalId), "NotFound");
}

/** What the rolled-back update made. */
export function madeByUpdate(operation: Operation, stack: Stack, update: OpenUpdate): Removal[] {
  const added = [...update.before.keys()].flatMap((logicalId) => stack.resources.get(logicalId) ?? []);
  return [
    ...added.map((resource) => byRollbackPolicy(operation, resource, update.imported)),
    ...update.replaced.map((resource) => ({ resource, policy: resource.planned.updateReplacePolicy })),
  ];
}
