import { ignoring, isMissingStack } from "../aws/aws-errors.ts";
import { childPath } from "../aws/change-sets/change-set.ts";
import type { Aws } from "../aws/client/connection.ts";
import { NESTED_STACK } from "../aws/stack-status.ts";
import { type LiveResource, type LiveStack, listResources } from "../aws/stacks.ts";
import { messageOf } from "../core/errors.ts";
import type { Finding } from "../core/finding.ts";
import type { EcsVerdict } from "../ecs/events.ts";
import type { Setback } from "../ecs/setbacks.ts";
import { expectedRevision, revisionOf } from "./doctor/services.ts";
import { ECS_SERVICE } from "./identifiers.ts";
import { isInPlace, readStackTree } from "./stack-tree.ts";

// CloudFormation can call an update complete though ECS gave its release up. The stack then matches its template,
// so no later change set shows that the release is not running.

export interface Suspects {
  /** By the service's path in the stack. */
  setbacks: Map<string, Setback>;
  /** What could not be read. */
  notices: Finding[];
}

/** The services on which ECS gave a deployment up. It takes two round trips for a flat stack, and never throws. */
export async function findSuspects(aws: Aws, stackName: string): Promise<Suspects> {
  try {
    const [services, ecs] = await Promise.all([servicesOf(aws, stackName), import("../ecs/setbacks.ts")]);
    const { byArn, notices } = await ecs.readSetbacks(
      aws.reader,
      services.map(({ physicalId = "" }) => physicalId),
    );
    const setbacks = services.flatMap(({ path, physicalId = "", updatedAt }) => {
      const setback = byArn.get(physicalId);
      // What someone deployed after CloudFormation last touched the service is drift, and theirs to judge.
      return setback && setback.runningSince <= updatedAt ? [[path, setback] as const] : [];
    });
    return { setbacks: new Map(setbacks), notices };
  } catch (error) {
    const message = "Whether the stack's ECS services run its template's revisions was not checked.";
    return { setbacks: new Map(), notices: [{ code: "NOT_CHECKED", message, evidence: [messageOf(error)] }] };
  }
}

async function servicesOf(
  aws: Aws,
  stack: string,
  parent = "",
): Promise<Array<LiveResource & { path: string }>> {
  const resources = (await listResources(aws, stack).catch(ignoring(isMissingStack))) ?? [];
  const found = resources.filter(isInPlace).map((resource) => {
    const { resourceType, logicalId, physicalId = "" } = resource;
    const path = childPath(parent, logicalId);
    if (resourceType === NESTED_STACK) return servicesOf(aws, physicalId, path);
    return resourceType === ECS_SERVICE ? [{ ...resource, path }] : [];
  });
  return (await Promise.all(found)).flat();
}

/** A verdict on each suspect whose lost release is the one that the stack's template names now. */
export async function failedReleases(
  aws: Aws,
  stack: LiveStack,
  setbacks: Suspects["setbacks"],
): Promise<EcsVerdict[]> {
  const [nodes, ecs] = await Promise.all([readStackTree(aws, stack), import("../ecs/inspect.ts")]);
  const verdicts = nodes.flatMap((node) =>
    node.resources.map(async ({ logicalId, physicalId }): Promise<EcsVerdict[]> => {
      const service = childPath(node.path, logicalId);
      const setback = setbacks.get(service);
      if (!setback || setback.serviceArn !== physicalId) return [];
      const { serviceArn, running, replacedBy, reason, rollback } = setback;
      const taskDefinition = expectedRevision(await node.template(), logicalId);
      const isRunning = taskDefinition === revisionOf(running);
      const isLost = rollback ? !isRunning : isRunning;
      if (!taskDefinition || !isLost) return [];
      const diagnosis = await ecs.diagnoseRevision(aws.reader, serviceArn, taskDefinition);
      const facts = { service, serviceArn, taskDefinition, replacedBy, reason, rollback, ...diagnosis };
      return [{ ...facts, state: "failed", success: false }];
    }),
  );
  return (await Promise.all(verdicts)).flat();
}
