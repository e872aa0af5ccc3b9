import { DetectStackResourceDriftCommand } from "@aws-sdk/client-cloudformation";
import type { Aws } from "../../aws/client/connection.ts";
import type { LiveResource } from "../../aws/stacks.ts";
import { type Probe, probeResource } from "../../diagnosis/probe.ts";
import { readsResource } from "../../template/dead-references.ts";
import { listReferences } from "../../template/references.ts";
import type { Template } from "../../template/template.ts";

export interface Existence {
  probes: Map<string, Probe>;
  /** Absent by a probe, or deleted according to drift detection. Only the first lets a repair skip a flip. */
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
  const dead = found.filter(([, { state, seemsDeleted }]) => state === "absent" || seemsDeleted);
  return { probes: new Map(found), dead: dead.map(([logicalId]) => logicalId) };
}

/**
 * A probe, with drift detection as a second opinion. Cloud Control also says "not found" to an identifier that we
 * got wrong, and what passes for dead is removed with no snapshot, so one that detection can see is not absent.
 */
export async function probeTwice(
  aws: Aws,
  resource: LiveResource & { stackId: string },
): Promise<Probe & { seemsDeleted?: boolean }> {
  const probe = await probeResource(aws, resource);
  if (probe.state === "present") return probe;
  const command = new DetectStackResourceDriftCommand({
    StackName: resource.stackId,
    LogicalResourceId: resource.logicalId,
  });
  const drift = await aws.reader.cloudFormation.send(command).catch(() => aws.signal.throwIfAborted());
  const status = drift?.StackResourceDrift?.StackResourceDriftStatus;
  if (status === "IN_SYNC" || status === "MODIFIED")
    return { state: "unknown", reason: "only drift detection finds it" };
  return { ...probe, seemsDeleted: status === "DELETED" };
}
