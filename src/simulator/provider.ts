import { randomUUID } from "node:crypto";
import type { World } from "./world.ts";

export interface ResourceRequest {
  world: World;
  stackName: string;
  logicalId: string;
  /** The name that the template gives, or else one that the engine generated. */
  physicalName: string;
  /** With every intrinsic function resolved. Numbers and booleans may be text, as in a template. */
  properties: Record<string, unknown>;
  isRollback: boolean;
}

export interface Provisioned {
  /** What `Ref` gives. */
  physicalId: string;
  /** What `Fn::GetAtt` gives. */
  attributes: Record<string, string>;
  /** Resolves once CloudFormation would call the resource complete. Rejects when `signal` aborts. */
  stabilise?(signal: AbortSignal): Promise<void>;
}

/**
 * Gives a resource type real behaviour in its own service. The engine decides on replacement and name
 * collisions; `update` is always in place. Any step may throw `ResourceFailure`.
 */
export interface Provider {
  create(request: ResourceRequest): Provisioned;
  update(request: ResourceRequest & { physicalId: string }): Provisioned;
  /** The properties that have moved since the last write, in a service that changes them by itself. */
  moved?(request: { world: World; physicalId: string }): Record<string, string | number>;
  /** Deleting what is already gone succeeds. */
  delete(request: { world: World; physicalId: string }): void;
}

/** Its message is the resource's status reason. */
export class ResourceFailure extends Error {
  override readonly name = "ResourceFailure";
}

/** A failure in the words that CloudFormation wraps around a resource handler's message. */
export function handlerFailure(message: string, code = "GeneralServiceException"): ResourceFailure {
  const origin = `RequestToken: ${randomUUID()}, HandlerErrorCode: ${code}`;
  return new ResourceFailure(`Resource handler returned message: "${message}" (${origin})`);
}
