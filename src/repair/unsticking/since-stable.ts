import type { Aws } from "../../aws/client/connection.ts";
import { operationsOf } from "../../aws/events/find-operation.ts";
import { isStable } from "../../aws/stack-status.ts";
import type { LiveStack } from "../../aws/stacks.ts";
import { distinct } from "../../core/data.ts";
import type { ResourceFact } from "../../diagnosis/operation-summary.ts";
import { typeFacts } from "../../template/type-facts.ts";
import { summarise } from "../engine/attempts.ts";

/** What the failed updates made that holds data, and whether the stack was ever complete before them. */
export async function readSinceStable(aws: Aws, stack: LiveStack) {
  const created: ResourceFact[] = [];
  let wasStable = false;
  for await (const operation of operationsOf(aws, stack.id)) {
    wasStable = isStable(operation.findLast(({ isStack }) => isStack)?.status ?? "");
    if (wasStable) break;
    created.push(...(await summarise(aws, operation)).created);
  }
  // What never finished being created has had nothing written to it.
  const withData = created.filter(
    ({ resourceType, status }) => typeFacts(resourceType).holdsData && status !== "CREATE_IN_PROGRESS",
  );
  return { made: distinct(withData, ({ path }) => path), wasStable };
}
