import type { IncomingHttpHeaders } from "node:http";
import type { ServiceError } from "./service-error.ts";
import type { World } from "./world.ts";

export interface HttpRequest {
  id: string;
  method: string;
  url: URL;
  /** As it was sent: `url` resolves the dots that an S3 key may hold. */
  path: string;
  headers: IncomingHttpHeaders;
  body: Buffer;
}

export interface HttpReply {
  status: number;
  headers?: Record<string, string | number>;
  body?: string | Buffer;
}

export interface Caller {
  arn: string;
  userId: string;
  /** The name of the assumed role. */
  role?: string;
}

/** Each action declares the shape of its own input. */
export type Action = (input: never, world: World, caller: Caller) => unknown;

export interface Invocation {
  action: string;
  /** The IAM action, where it is not `<service>:<action>`. */
  permission?: string;
  /** Absent when the simulator lacks the action. */
  run?: (world: World, caller: Caller) => Promise<HttpReply> | HttpReply;
}

export interface Service {
  /** As in the request log. */
  name: string;
  signingName: string;
  /** Recognises a request that has no signature to name its service. */
  recognises(request: HttpRequest): boolean;
  decode(request: HttpRequest): Invocation;
  accessDenied(message: string): ServiceError;
  encodeError(error: ServiceError, request: HttpRequest): HttpReply;
}
