import { isRecord, own } from "../../core/data.ts";
import type { Json, JsonObject } from "../../template/template.ts";
import { ServiceError } from "../service-error.ts";

export interface PatchOperation {
  op: string;
  path: string;
  value?: Json;
}

/** Applies the `add`, `replace` and `remove` operations of a JSON Patch to a copy. */
export function patched(document: JsonObject, operations: PatchOperation[]): JsonObject {
  const apply = (node: Json, operation: PatchOperation) => {
    const keys = String(operation.path).split("/").slice(1);
    return edited(
      node,
      keys.map((key) => key.replaceAll("~1", "/").replaceAll("~0", "~")),
      operation,
    );
  };
  return operations.reduce(apply, document) as JsonObject;
}

function edited(node: Json | undefined, [key = "", ...rest]: string[], operation: PatchOperation): Json {
  const { op, path, value = null } = operation;
  const index = Array.isArray(node) && key === "-" ? node.length : Number(key);
  const child = Array.isArray(node) ? node[index] : isRecord(node) ? own(node, key) : undefined;
  const adds = op === "add" && rest.length === 0;
  const isContainer = Array.isArray(node) || isRecord(node);
  if (!["add", "replace", "remove"].includes(op) || !isContainer || (child === undefined && !adds))
    throw new ServiceError("ValidationException", `Invalid patch: cannot ${op} ${path}`);
  const replacement = rest.length > 0 ? [edited(child, rest, operation)] : op === "remove" ? [] : [value];
  if (Array.isArray(node)) return node.toSpliced(index, adds ? 0 : 1, ...replacement);
  const others = Object.entries(node).filter(([name]) => name !== key);
  return Object.fromEntries([...others, ...replacement.map((item) => [key, item])]);
}
