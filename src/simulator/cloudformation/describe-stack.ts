import type { Stack } from "./model.ts";
import { isLive, rootOf } from "./stacks.ts";
import { describeParameters } from "./templates/parameters.ts";

const dateOf = (time: number | undefined) => (time === undefined ? undefined : new Date(time));

export const unlessEmpty = <T>(items: T[]) => (items.length > 0 ? items : undefined);

/** What ListStacks and DescribeStacks both say. */
export function summariseStack(stack: Stack) {
  return {
    StackId: stack.id,
    StackName: stack.name,
    StackStatus: stack.status,
    StackStatusReason: stack.reason,
    CreationTime: new Date(stack.createdAt),
    LastUpdatedTime: dateOf(stack.updatedAt),
    DeletionTime: dateOf(stack.deletedAt),
    ParentId: stack.parent?.id,
    RootId: stack.parent && rootOf(stack).id,
    LastOperations: unlessEmpty(stack.lastOperations),
    DriftInformation: {
      StackDriftStatus: stack.drift?.status ?? "NOT_CHECKED",
      LastCheckTimestamp: dateOf(stack.drift?.checkedAt),
    },
  };
}

export function describeStack(stack: Stack) {
  const { deployment } = stack;
  return {
    ...summariseStack(stack),
    ChangeSetId: stack.changeSetId,
    Description: deployment.template.Description,
    Parameters: describeParameters(deployment.parameters),
    Outputs: unlessEmpty(stack.outputs),
    Capabilities: unlessEmpty(deployment.capabilities),
    Tags: deployment.tags,
    NotificationARNs: deployment.notificationArns,
    RoleARN: deployment.roleArn,
    RollbackConfiguration: deployment.rollbackConfiguration,
    DeploymentConfig: deployment.deploymentConfig,
    DisableRollback: stack.disableRollback,
    EnableTerminationProtection: isLive(stack) ? stack.terminationProtection : undefined,
  };
}
