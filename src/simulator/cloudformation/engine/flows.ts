import { randomUUID } from "node:crypto";
import { ServiceError } from "../../service-error.ts";
import type { World } from "../../world.ts";
import { makeObsolete } from "../changes/change-set.ts";
import { describeStack } from "../describe-stack.ts";
import type { Stack } from "../model.ts";
import { setStackStatus } from "./events.ts";
import { type Goal, goForward } from "./forward.ts";
import { nestedStacks } from "./nested-stacks.ts";
import type { Operation } from "./operation.ts";
import { exportBlockingDelete } from "./outputs.ts";
import { deleteResources, finishRollback, finishUpdate, rollBackImport, rollBackUpdate } from "./phases.ts";
import { byRollbackPolicy, removeAll } from "./removal.ts";

export interface Request {
  token?: string;
  onFailure?: "ROLLBACK" | "DO_NOTHING" | "DELETE" | (string & {});
  retainExceptOnCreate?: boolean;
}

/** An operation that has begun. `succeeded` settles when the stack does. */
export interface Started {
  id: string;
  succeeded: Promise<boolean>;
}

export function refuseUsedToken(stack: Stack | undefined, token: string | undefined): void {
  if (token !== undefined && stack?.tokens.has(token))
    throw new ServiceError("TokenAlreadyExistsException", `A client request token ${token} already exists.`);
}

function begin(world: World, stack: Stack, type: string, status: string, request: Request): Operation {
  const { token, onFailure, retainExceptOnCreate = false } = request;
  const delayMs = (world.scenario.eventDelaySeconds ?? 0) * 1000;
  stack.stale =
    delayMs > 0 && stack.events.length > 0
      ? { until: world.now() + delayMs, description: describeStack(stack) }
      : undefined;
  if (token !== undefined) stack.tokens.add(token);
  const disableRollback = onFailure === "DO_NOTHING";
  const operation = {
    world,
    id: randomUUID(),
    type,
    token,
    disableRollback,
    retainExceptOnCreate,
    nestedStacks,
  };
  stack.lastOperations = [{ OperationType: type, OperationId: operation.id }];
  makeObsolete(stack);
  setStackStatus(operation, stack, status, "User Initiated");
  return operation;
}

/** An automatic rollback is an operation of its own, whose events carry the same token. */
function turnBack(operation: Operation, stack: Stack, status: string, reason: string): void {
  Object.assign(operation, { id: randomUUID(), type: "ROLLBACK", disableRollback: false });
  stack.lastOperations = [{ OperationType: "ROLLBACK", OperationId: operation.id }, ...stack.lastOperations];
  setStackStatus(operation, stack, status, reason);
}

function track(
  { world, id }: Operation,
  stack: Stack,
  work: Promise<boolean>,
  cancel = (_token?: string) => {},
): Started {
  const done = work.finally(() => {
    if (stack.running?.done === done) stack.running = undefined;
  });
  stack.running = { cancel, done };
  world.background(done);
  return { id, succeeded: done };
}

export function startCreate(world: World, stack: Stack, goal: Goal, request: Request): Started {
  const operation = begin(world, stack, "CREATE_STACK", "CREATE_IN_PROGRESS", request);
  stack.disableRollback = operation.disableRollback;
  const deletion = new AbortController();
  const work = goForward(operation, stack, goal, deletion.signal).then(async (failure) => {
    const imported = stack.update?.imported ?? new Set<string>();
    stack.update = undefined;
    if (deletion.signal.aborted) return false;
    if (!failure) setStackStatus(operation, stack, "CREATE_COMPLETE");
    else if (operation.disableRollback) setStackStatus(operation, stack, "CREATE_FAILED", failure);
    else if (request.onFailure === "DELETE") {
      setStackStatus(
        operation,
        stack,
        "DELETE_IN_PROGRESS",
        `${sentence(failure)} Delete requested by user.`,
      );
      await deleteResources(operation, stack);
    } else await rollBackCreate(operation, stack, failure, imported);
    return !failure;
  });
  return track(operation, stack, work, () => deletion.abort());
}

const sentence = (reason: string) => reason.replace(/\.? ?$/, ".");

async function rollBackCreate(operation: Operation, stack: Stack, reason: string, imported: Set<string>) {
  turnBack(operation, stack, "ROLLBACK_IN_PROGRESS", `${sentence(reason)} Rollback requested by user.`);
  stack.deletedAt = operation.world.now();
  stack.changeSetId = undefined;
  const failure = await removeAll(operation, stack, (resource) =>
    byRollbackPolicy(operation, resource, imported),
  );
  setStackStatus(operation, stack, failure ? "ROLLBACK_FAILED" : "ROLLBACK_COMPLETE", failure || undefined);
}

export function startUpdate(world: World, stack: Stack, goal: Goal, request: Request): Started {
  const operation = begin(world, stack, "UPDATE_STACK", "UPDATE_IN_PROGRESS", request);
  stack.disableRollback = operation.disableRollback;
  const cancellation = new AbortController();
  const work = goForward(operation, stack, goal, cancellation.signal).then(async (failure) => {
    if (cancellation.signal.aborted) await rollBackAndCleanUp(operation, stack);
    else if (!failure) {
      setStackStatus(operation, stack, "UPDATE_COMPLETE_CLEANUP_IN_PROGRESS");
      await finishUpdate(operation, stack);
      return true;
    } else if (operation.disableRollback) setStackStatus(operation, stack, "UPDATE_FAILED", failure);
    else {
      turnBack(operation, stack, "UPDATE_ROLLBACK_IN_PROGRESS", failure);
      await rollBackAndCleanUp(operation, stack);
    }
    return false;
  });
  // The status turns at once, so the resources that the cancel cuts short fail after the rollback has begun.
  return track(operation, stack, work, (token) => {
    operation.token = token ?? operation.token;
    turnBack(operation, stack, "UPDATE_ROLLBACK_IN_PROGRESS", "User Initiated");
    cancellation.abort();
  });
}

async function rollBackAndCleanUp(operation: Operation, stack: Stack): Promise<boolean> {
  const failure = await rollBackUpdate(operation, stack);
  if (!failure) await finishRollback(operation, stack);
  return !failure;
}

export function startRollback(
  world: World,
  stack: Stack,
  type: "ROLLBACK" | "CONTINUE_ROLLBACK",
  request: Request,
): Started {
  const operation = begin(world, stack, type, "UPDATE_ROLLBACK_IN_PROGRESS", request);
  return track(operation, stack, rollBackAndCleanUp(operation, stack));
}

export function startImport(world: World, stack: Stack, goal: Goal, request: Request): Started {
  const operation = begin(world, stack, "UPDATE_STACK", "IMPORT_IN_PROGRESS", request);
  const work = goForward(operation, stack, { ...goal, importsOnly: true }).then(async (failure) => {
    if (failure) {
      turnBack(operation, stack, "IMPORT_ROLLBACK_IN_PROGRESS", failure);
      await rollBackImport(operation, stack);
      return false;
    }
    stack.update = undefined;
    setStackStatus(operation, stack, "IMPORT_COMPLETE");
    return true;
  });
  return track(operation, stack, work);
}

/** A creation under way is cut short first. An export in use puts the stack back in the status that it had. */
export function startDelete(world: World, stack: Stack, request: Request, retained: string[] = []): Started {
  const { status, running } = stack;
  const operation = begin(world, stack, "DELETE_STACK", "DELETE_IN_PROGRESS", request);
  running?.cancel();
  const work = Promise.all([running?.done, world.sleep(0)]).then(async () => {
    const refusal = exportBlockingDelete(world, stack);
    if (refusal) setStackStatus(operation, stack, running ? "CREATE_FAILED" : status, refusal);
    return !refusal && !(await deleteResources(operation, stack, retained));
  });
  return track(operation, stack, work);
}
