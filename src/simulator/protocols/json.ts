import { isRecord } from "../../core/data.ts";
import type { Action, HttpReply, HttpRequest, Service } from "../service.ts";
import { ServiceError } from "../service-error.ts";

interface JsonServiceOptions {
  name: string;
  signingName?: string;
  /** The prefix of its IAM actions, where that is not its name. */
  iamPrefix?: string;
  /** What `X-Amz-Target` holds before the dot. */
  target: string;
  version: "1.0" | "1.1";
  /** In an action's output a `Date` becomes epoch seconds. */
  actions: Record<string, Action>;
}

export function jsonService(options: JsonServiceOptions): Service {
  const { name, signingName = name, iamPrefix = name, target, version } = options;
  const handlers = new Map(Object.entries(options.actions));
  const reply = (status: number, value: unknown): HttpReply => ({
    status,
    headers: { "content-type": `application/x-amz-json-${version}` },
    body: JSON.stringify(value, datesAsSeconds),
  });
  return {
    name,
    signingName,
    recognises: (request) => targetOf(request).startsWith(`${target}.`),
    decode(request) {
      const action = targetOf(request).slice(target.length + 1);
      const handler = handlers.get(action);
      if (!handler) return { action };
      return {
        action,
        permission: `${iamPrefix}:${action}`,
        run: async (world, caller) =>
          reply(200, (await handler(inputOf(request) as never, world, caller)) ?? {}),
      };
    },
    accessDenied: (message) => new ServiceError("AccessDeniedException", message),
    encodeError: ({ code, message, status }) => reply(status, { __type: code, message }),
  };
}

const targetOf = (request: HttpRequest) => String(request.headers["x-amz-target"] ?? "");

function inputOf({ body }: HttpRequest): object {
  try {
    const input: unknown = JSON.parse(body.toString() || "{}");
    if (isRecord(input)) return input;
  } catch {}
  throw new ServiceError("SerializationException", "The request body is not a JSON object.");
}

function datesAsSeconds(this: Record<string, unknown>, key: string, value: unknown): unknown {
  const original = this[key];
  return original instanceof Date ? original.getTime() / 1000 : value;
}
