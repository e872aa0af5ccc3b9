import { randomUUID } from "node:crypto";
import { ResourceFailure } from "../provider.ts";
import { ServiceError } from "../service-error.ts";
import type { World } from "../world.ts";
import type { SimulatedResource } from "./inspection.ts";
import { canBeRead } from "./readable.ts";

interface RequestInput {
  TypeName: string;
  Identifier?: string;
  ClientToken?: string;
}

interface Progress {
  TypeName: string;
  Identifier?: string;
  RequestToken: string;
  Operation: string;
  OperationStatus: string;
  EventTime: Date;
  ErrorCode?: string;
  StatusMessage?: string;
}

const noRequests = () => ({
  byToken: new Map<string, Progress>(),
  byClientToken: new Map<string, Progress>(),
});

export function requireType(type: string, action: string): void {
  if (!/^AWS::\w+::\w+$/.test(type) || type === "AWS::CDK::Metadata")
    throw new ServiceError("TypeNotFoundException", `The type '${type}' cannot be found.`);
  if (!canBeRead(type))
    throw new ServiceError(
      "UnsupportedActionException",
      `Resource type ${type} does not support ${action} action`,
    );
}

/** The work is done at once, but its outcome is told only to the next GetResourceRequestStatus. */
export function request(world: World, input: RequestInput, Operation: string, work: () => SimulatedResource) {
  const { TypeName, Identifier, ClientToken } = input;
  requireType(TypeName, Operation);
  const { byToken, byClientToken } = world.state(noRequests);
  const earlier = ClientToken && byClientToken.get(ClientToken);
  if (earlier) return { ProgressEvent: earlier };
  const EventTime = new Date(world.now());
  const begun = {
    TypeName,
    Identifier,
    RequestToken: randomUUID(),
    Operation,
    OperationStatus: "IN_PROGRESS",
    EventTime,
  };
  const progress: Progress = { ...begun, ...outcomeOf(work) };
  byToken.set(progress.RequestToken, progress);
  if (ClientToken) byClientToken.set(ClientToken, progress);
  return { ProgressEvent: { ...begun, Identifier: progress.Identifier } };
}

function outcomeOf(work: () => SimulatedResource) {
  try {
    return { OperationStatus: "SUCCESS", Identifier: work().identifier };
  } catch (error) {
    if (!(error instanceof ResourceFailure)) throw error;
    const StatusMessage = /message: "(.*)" \(/s.exec(error.message)?.[1] ?? error.message;
    const ErrorCode = /HandlerErrorCode: (\w+)/.exec(error.message)?.[1] ?? "GeneralServiceException";
    return { OperationStatus: "FAILED", StatusMessage, ErrorCode };
  }
}

export function GetResourceRequestStatus({ RequestToken }: { RequestToken: string }, world: World) {
  const ProgressEvent = world.state(noRequests).byToken.get(RequestToken);
  if (ProgressEvent) return { ProgressEvent };
  throw new ServiceError("RequestTokenNotFoundException", `Request with token ${RequestToken} was not found`);
}
