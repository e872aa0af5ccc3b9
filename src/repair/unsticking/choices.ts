import { stackNameOf } from "../../aws/arn.ts";
import { NESTED_STACK } from "../../aws/stack-status.ts";
import type { ResourceFact } from "../../diagnosis/operation-summary.ts";

/** The deepest failures. A nested stack fails because something in it did, and recovers once that is dealt with. */
export function innermost<T extends Pick<ResourceFact, "path" | "resourceType">>(
  failures: readonly T[],
): T[] {
  const holdsAnother = ({ path }: T) => failures.some((other) => other.path.startsWith(`${path}/`));
  return failures.filter((failure) => failure.resourceType !== NESTED_STACK || !holdsAnother(failure));
}

/** `ContinueUpdateRollback` knows a nested resource by the generated name of the stack that directly holds it. */
export function skipName({
  path,
  stackId,
  logicalId,
}: Pick<ResourceFact, "path" | "stackId" | "logicalId">): string {
  return path === logicalId ? logicalId : `${stackNameOf(stackId)}.${logicalId}`;
}
