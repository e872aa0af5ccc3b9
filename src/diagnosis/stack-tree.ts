import { childPath } from "../aws/change-sets/change-set.ts";
import type { Aws } from "../aws/client/connection.ts";
import { type DeployedTemplate, readDeployedTemplate } from "../aws/deployed-template.ts";
import { NESTED_STACK } from "../aws/stack-status.ts";
import { findUndeleted, type LiveResource, type LiveStack, listResources } from "../aws/stacks.ts";
import { inheritSecrets } from "./conceal.ts";

/** A root stack or one nested in it, with the resources that CloudFormation believes it has made. */
export interface StackNode {
  stack: LiveStack;
  /** Where it sits under the root, as in `Backend/Data`. Empty for the root. */
  path: string;
  resources: LiveResource[];
  /** The nested stacks that are gone, by logical id. */
  goneChildren: Set<string>;
  /** Read on first use. */
  template(): Promise<DeployedTemplate>;
}

/** The stack, followed by every stack nested in it. */
export async function readStackTree(
  aws: Aws,
  stack: LiveStack,
  parent?: { node: StackNode; logicalId: string },
): Promise<[StackNode, ...StackNode[]]> {
  const resources = (await listResources(aws, stack.id)).filter(
    (resource) =>
      isInPlace(resource) && (resource.status !== "CREATE_FAILED" || resource.resourceType === NESTED_STACK),
  );
  async function readTemplate() {
    const deployed = await readDeployedTemplate(aws, stack.id, stack.parameters);
    const scope = { ...deployed, physicalIds: physicalIdsOf(resources) };
    return parent ? inheritSecrets(scope, await parent.node.template(), parent.logicalId) : scope;
  }
  let template: Promise<DeployedTemplate> | undefined;
  const node: StackNode = {
    stack,
    path: parent ? childPath(parent.node.path, parent.logicalId) : "",
    resources,
    goneChildren: new Set(),
    template: () => (template ??= readTemplate()),
  };
  const nested = resources.map(async ({ resourceType, logicalId, physicalId }) => {
    if (resourceType !== NESTED_STACK || !physicalId?.startsWith("arn:")) return [];
    const child = await findUndeleted(aws, physicalId);
    if (child) return readStackTree(aws, child, { node, logicalId });
    node.goneChildren.add(logicalId);
    return [];
  });
  return [node, ...(await Promise.all(nested)).flat()];
}

export function physicalIdsOf(resources: LiveResource[]): Record<string, string | undefined> {
  return Object.fromEntries(resources.map(({ logicalId, physicalId }) => [logicalId, physicalId]));
}

export function isInPlace({ status, physicalId }: LiveResource): boolean {
  return physicalId !== undefined && status !== "DELETE_COMPLETE" && status !== "DELETE_SKIPPED";
}
