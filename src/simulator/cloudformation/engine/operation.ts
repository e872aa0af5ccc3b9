import type { JsonObject } from "../../../template/template.ts";
import { ResourceFailure } from "../../provider.ts";
import { ServiceError } from "../../service-error.ts";
import type { World } from "../../world.ts";
import type { Stack, StackResource } from "../model.ts";

/** One create, update, rollback or delete. A stack's nested stacks share it. */
export interface Operation {
  world: World;
  id: string;
  type: string;
  token?: string;
  disableRollback: boolean;
  retainExceptOnCreate: boolean;
  /** Given from outside, since a nested stack is run by the same code that calls on it. */
  nestedStacks: Handler & { cleanUp(step: Step): Promise<void> };
}

/** An operation's work on one resource. */
export interface Step {
  operation: Operation;
  stack: Stack;
  resource: StackResource;
  signal?: AbortSignal;
}

/** Does the real work behind a resource. It throws `ResourceFailure` or `ServiceError` to fail the step. */
export interface Handler {
  create(step: Step, onInitiated: (physicalId: string) => void): Promise<void>;
  /** `outgoing` is what the template said until now. */
  update(step: Step, outgoing: JsonObject): Promise<void>;
  rollBack(step: Step, outgoing: JsonObject): Promise<void>;
  delete(step: Step, takesSnapshot: boolean): Promise<void>;
}

export const isFailure = (error: unknown): error is Error =>
  error instanceof ResourceFailure || error instanceof ServiceError;

/** The status reason for what a step threw. Anything else is a bug, or the simulator closing. */
export function reasonFor(
  error: unknown,
  { signal }: Step,
  work: "creation" | "update" | "deletion",
): string {
  if (isFailure(error)) return error.message;
  if (signal?.aborted) return `Resource ${work} cancelled`;
  throw error;
}

export function failedTo(verb: string, logicalIds: string[]): string {
  return logicalIds.length > 0
    ? `The following resource(s) failed to ${verb}: [${logicalIds.join(", ")}]. `
    : "";
}
