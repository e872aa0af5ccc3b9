import { DetectStackResourceDriftCommand } from "@aws-sdk/client-cloudformation";
import type { Aws } from "../../aws/client/connection.ts";
import { operationsOf } from "../../aws/events/find-operation.ts";
import type { LiveResource } from "../../aws/stacks.ts";
import { MOST_EVENTS_SEARCHED } from "../../diagnosis/doctor/history.ts";
import { type Probe, probeResource } from "../../diagnosis/probe.ts";
import { readsResource } from "../../template/dead-references.ts";
import { listReferences } from "../../template/references.ts";
import type { Template } from "../../template/template.ts";

/** `missedBy` is the one witness that calls the resource gone, where the other cannot tell. */
type Sighting = Probe & { missedBy?: "probe" | "detection" };
type StackedResource = LiveResource & { stackId: string };

export interface Existence {
  probes: Map<string, Sighting>;
  /** What is proven gone, and what only seems so. */
  dead: string[];
}

interface Removal {
  stackId: string;
  template: Template;
  live: LiveResource[];
  leavingIds: string[];
}

/** Looks at what leaves and at what that reads. */
export async function surveyExistence(
  aws: Aws,
  { stackId, template, live, leavingIds }: Removal,
): Promise<Existence> {
  const reads = listReferences(template).filter((use) => readsResource(use) && leavingIds.includes(use.from));
  const wanted = new Set([...leavingIds, ...reads.map(({ to }) => to)]);
  const looks = live
    .filter(({ logicalId }) => wanted.has(logicalId))
    .map(async (resource) => [resource.logicalId, await probeTwice(aws, { ...resource, stackId })] as const);
  const found = await Promise.all(looks);
  const dead = found.filter(([, { state, missedBy }]) => state === "absent" || missedBy);
  return { probes: new Map(found), dead: dead.map(([logicalId]) => logicalId) };
}

/**
 * A probe, with CloudFormation as a second witness. Cloud Control also says "not found" to an identifier that we got
 * wrong, and what passes for dead is removed with no flip, so `absent` takes the word of both.
 */
export async function probeTwice(aws: Aws, resource: StackedResource): Promise<Sighting> {
  const probe = await probeResource(aws, resource);
  if (probe.state === "present") return probe;
  const status = await driftStatusOf(aws, resource);
  if (status === "IN_SYNC" || status === "MODIFIED")
    return { state: "unknown", reason: "only drift detection finds it" };
  if (probe.state === "unknown")
    return { ...probe, missedBy: status === "DELETED" ? "detection" : undefined };
  if (status === "DELETED" || (await wasMissedByUpdate(aws, resource))) return probe;
  return { state: "unknown", reason: "only Cloud Control misses it", missedBy: "probe" };
}

async function driftStatusOf(aws: Aws, { stackId, logicalId }: StackedResource) {
  const command = new DetectStackResourceDriftCommand({ StackName: stackId, LogicalResourceId: logicalId });
  const drift = await aws.reader.cloudFormation.send(command).catch(() => aws.signal.throwIfAborted());
  return drift?.StackResourceDrift?.StackResourceDriftStatus;
}

/** Detection passes over what a rollback skipped, but the failure that led to the skip may tell as much. */
async function wasMissedByUpdate(aws: Aws, { stackId, logicalId }: StackedResource): Promise<boolean> {
  let searched = 0;
  for await (const operation of operationsOf(aws, stackId, () => ++searched > MOST_EVENTS_SEARCHED)) {
    const events = operation.filter((event) => event.logicalId === logicalId);
    if (events.some(({ status }) => status === "CREATE_COMPLETE")) return false;
    if (events.some(({ reason }) => reason?.includes("HandlerErrorCode: NotFound"))) return true;
  }
  return false;
}
