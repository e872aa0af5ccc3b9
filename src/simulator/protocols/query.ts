import type { Action, HttpRequest, Service } from "../service.ts";
import { ServiceError } from "../service-error.ts";
import { xmlReply } from "./xml.ts";

interface QueryServiceOptions {
  name: string;
  /** The API version, such as `2010-05-15`. */
  version: string;
  /**
   * Input: every scalar is a string, a list is an array, a map is an object, and an empty list is `""`.
   * Output: an array becomes members, a `Map` entries and a `Date` ISO 8601; `undefined` is left out.
   */
  actions: Record<string, Action>;
}

/** A list whose items have an element name other than `member`, as in RDS. */
export class NamedList {
  readonly name: string;
  readonly items: unknown[];

  constructor(name: string, items: unknown[]) {
    this.name = name;
    this.items = items;
  }
}

export function queryService({ name, version, actions }: QueryServiceOptions): Service {
  const namespace = { "@_xmlns": `https://${name}.amazonaws.com/doc/${version}/` };
  const handlers = new Map(Object.entries(actions));
  return {
    name,
    signingName: name,
    recognises: (request) => formOf(request).get("Version") === version,
    decode(request) {
      const form = formOf(request);
      const action = form.get("Action") ?? "";
      const handler = handlers.get(action);
      if (!handler) return { action };
      return {
        action,
        async run(world, caller) {
          const result = await handler(decodeForm(form) as never, world, caller);
          return xmlReply({
            [`${action}Response`]: {
              ...namespace,
              [`${action}Result`]: toElements(result ?? {}),
              ResponseMetadata: { RequestId: request.id },
            },
          });
        },
      };
    },
    accessDenied: (message) => new ServiceError("AccessDenied", message, 403),
    encodeError({ code, message, status }, request) {
      const error = { Type: status < 500 ? "Sender" : "Receiver", Code: code, Message: message };
      return xmlReply({ ErrorResponse: { ...namespace, Error: error, RequestId: request.id } }, status);
    },
  };
}

function formOf({ method, url, body }: HttpRequest): URLSearchParams {
  return method === "GET" ? url.searchParams : new URLSearchParams(body.toString());
}

type Tree = Map<string, Tree | string>;

function decodeForm(form: URLSearchParams): unknown {
  const root: Tree = new Map();
  for (const [key, value] of form) {
    const path = key.split(".");
    const leaf = path.pop() as string;
    path.reduce(branch, root).set(leaf, value);
  }
  return fromTree(root);
}

function branch(tree: Tree, key: string): Tree {
  const child = tree.get(key);
  if (child instanceof Map) return child;
  const created: Tree = new Map();
  tree.set(key, created);
  return created;
}

function fromTree(node: Tree | string | undefined): unknown {
  if (!(node instanceof Map)) return node;
  const members = node.get("member");
  if (members instanceof Map) {
    return [...members].sort(([a], [b]) => Number(a) - Number(b)).map(([, member]) => fromTree(member));
  }
  const entries = node.get("entry");
  if (entries instanceof Map) {
    const pairs = [...entries.values()].filter((entry) => entry instanceof Map);
    return Object.fromEntries(pairs.map((pair) => [pair.get("key"), fromTree(pair.get("value"))]));
  }
  return Object.fromEntries([...node].map(([key, child]) => [key, fromTree(child)]));
}

function toElements(value: unknown): unknown {
  if (value instanceof Date) return value.toISOString();
  if (value instanceof NamedList) return { [value.name]: value.items.map(toElements) };
  if (Array.isArray(value)) return { member: value.map(toElements) };
  if (value instanceof Map)
    return { entry: [...value].map(([key, item]) => ({ key, value: toElements(item) })) };
  if (typeof value !== "object" || value === null) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, toElements(item)]));
}
