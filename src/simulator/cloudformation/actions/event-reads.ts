import { isTrue } from "../../cloud-control/values.ts";
import { pageNewestFirst } from "../../paging.ts";
import type { World } from "../../world.ts";
import { type ChangeSetAddress, requireChangeSet } from "../changes/change-set.ts";
import { visibleCount } from "../engine/events.ts";
import { validationError } from "../errors.ts";
import type { ChangeSet, Stack } from "../model.ts";
import { allStacks, requireStack } from "../stacks.ts";

export function DescribeStackEvents(
  { StackName, NextToken }: { StackName?: string; NextToken?: string },
  world: World,
) {
  const stack = requireStack(world, StackName, "bracketed");
  const { items, next } = pageNewestFirst(world, stack.events, visibleCount(world, stack), NextToken);
  const StackEvents = items.map(({ fields }) => ({ StackId: stack.id, StackName: stack.name, ...fields }));
  return { StackEvents, NextToken: next };
}

interface DescribeEventsInput extends ChangeSetAddress {
  OperationId?: string;
  Filters?: { FailedEvents?: string };
  NextToken?: string;
}

export function DescribeEvents(input: DescribeEventsInput, world: World) {
  const onlyFailures = isTrue(input.Filters?.FailedEvents);
  const events = eventsFor(world, input).filter(
    ({ EventType }) => !onlyFailures || EventType.endsWith("_ERROR"),
  );
  const { items, next } = pageNewestFirst(world, events, events.length, input.NextToken);
  return { OperationEvents: items, NextToken: next };
}

function eventsFor(world: World, input: DescribeEventsInput): Array<{ EventType: string }> {
  const { ChangeSetName, StackName, OperationId } = input;
  if (ChangeSetName) return validationEvents(requireChangeSet(world, input));
  if (!StackName && !OperationId)
    throw validationError("One of StackName, ChangeSetName or OperationId must be specified.");
  const stacks = StackName ? [requireStack(world, StackName, "bracketed")] : allStacks(world);
  return stacks.flatMap((stack) => operationEvents(world, stack, OperationId));
}

function operationEvents(world: World, stack: Stack, operationId: string | undefined) {
  const visible = stack.events.slice(0, visibleCount(world, stack));
  return visible
    .filter(({ fields }) => !operationId || fields.OperationId === operationId)
    .map(({ fields, operationType }) => {
      const ofResource = fields.ResourceStatus.endsWith("_FAILED") ? "PROVISIONING_ERROR" : "PROGRESS_EVENT";
      const EventType = fields.PhysicalResourceId === stack.id ? "STACK_EVENT" : ofResource;
      return { ...fields, StackId: stack.id, OperationType: operationType, EventType };
    });
}

function validationEvents({ id, stack, findings, createdAt }: ChangeSet) {
  const OperationId = id.split("/").at(-1);
  return findings.map(({ logicalId, type, name, reason, mode }) => ({
    EventId: `${logicalId}-${OperationId}`,
    StackId: stack.id,
    OperationId,
    OperationType: "CREATE_CHANGESET",
    EventType: "VALIDATION_ERROR",
    LogicalResourceId: logicalId,
    ResourceType: type,
    Timestamp: new Date(createdAt),
    ValidationFailureMode: mode,
    ValidationName: name,
    ValidationStatus: "FAILED",
    ValidationStatusReason: reason,
    ValidationPath: `/Resources/${logicalId}`,
  }));
}
