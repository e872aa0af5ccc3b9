import { DescribeStackEventsCommand, type StackEvent } from "@aws-sdk/client-cloudformation";
import { childPath } from "../change-sets/change-set.ts";
import type { Aws } from "../client/connection.ts";
import { pages } from "../paging.ts";
import { NESTED_STACK } from "../stack-status.ts";
import type { ResourceEvent } from "./resource-event.ts";

/** One stack's events a page at a time, newest first. `path` is where the stack sits under its root. */
export async function* eventPages(aws: Aws, StackName: string, path = ""): AsyncGenerator<ResourceEvent[]> {
  const fetchPage = (NextToken?: string) =>
    aws.cloudFormation.send(new DescribeStackEventsCommand({ StackName, NextToken }));
  for await (const { StackEvents = [] } of pages(fetchPage)) {
    // The status is optional, and an event without one must not pass for the end of an operation.
    yield StackEvents.filter((event) => event.ResourceStatus).map((event) => toEvent(event, path));
  }
}

function toEvent(event: StackEvent, stackPath: string): ResourceEvent {
  const logicalId = event.LogicalResourceId ?? "";
  const isStack = event.ResourceType === NESTED_STACK && event.PhysicalResourceId === event.StackId;
  const hookFailure = event.HookStatus?.endsWith("FAILED") ? event.HookStatusReason : undefined;
  return {
    eventId: event.EventId ?? "",
    timestamp: event.Timestamp?.toISOString() ?? "",
    stackId: event.StackId ?? "",
    logicalId,
    path: isStack ? stackPath : childPath(stackPath, logicalId),
    resourceType: event.ResourceType ?? "",
    physicalId: event.PhysicalResourceId || undefined,
    status: event.ResourceStatus ?? "",
    reason: event.ResourceStatusReason || hookFailure,
    isStack,
    requestId: event.ClientRequestToken,
  };
}
