import { stackNameOf } from "../../aws/arn.ts";
import type { ResourceEvent } from "../../aws/events/resource-event.ts";
import { isBusy, isFailure, NESTED_STACK } from "../../aws/stack-status.ts";
import type { ResourceFact } from "../../diagnosis/operation-summary.ts";

/** The deepest failures. A nested stack fails because something in it did, and recovers once that is dealt with. */
export function innermost<T extends Pick<ResourceFact, "path" | "resourceType">>(
  failures: readonly T[],
): T[] {
  const holdsAnother = ({ path }: T) => failures.some((other) => other.path.startsWith(`${path}/`));
  return failures.filter((failure) => failure.resourceType !== NESTED_STACK || !holdsAnother(failure));
}

/** The paths whose last event since the operation last changed course is a failure of their own. */
export function failingIn(events: readonly ResourceEvent[]): string[] {
  const turn = events.findLastIndex(({ isStack, path, status }) => isStack && path === "" && isBusy(status));
  const last = new Map(
    events
      .slice(turn + 1)
      .filter(({ isStack }) => !isStack)
      .map((event) => [event.path, event]),
  );
  const failures = [...last.values()].filter(
    ({ status, reason = "" }) => isFailure(status) && !/^Resource \w+ cancelled/.test(reason),
  );
  return innermost(failures).map(({ path }) => path);
}

/** `ContinueUpdateRollback` knows a nested resource by the generated name of the stack that directly holds it. */
export function skipName({
  path,
  stackId,
  logicalId,
}: Pick<ResourceFact, "path" | "stackId" | "logicalId">): string {
  return path === logicalId ? logicalId : `${stackNameOf(stackId)}.${logicalId}`;
}
