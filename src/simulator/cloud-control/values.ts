import { isRecord, own } from "../../core/data.ts";
import type { Json, JsonObject } from "../../template/template.ts";

interface Difference {
  /** A JSON pointer. */
  path: string;
  before: Json | undefined;
  after: Json | undefined;
}

export const asObject = (value: Json | undefined): JsonObject => (isRecord(value) ? value : {});

export const asList = <T>(value: T | T[] | undefined): T[] =>
  value === undefined ? [] : Array.isArray(value) ? value : [value];

export const textOf = (value: Json | undefined): string =>
  typeof value === "object" ? JSON.stringify(value) : String(value ?? "");

export const isTrue = (value: unknown): boolean => String(value).toLowerCase() === "true";

/** The leaves in which two values differ. CloudFormation holds every scalar as text, so `1` equals `"1"`. */
export function differences(before: Json | undefined, after: Json | undefined, path = ""): Difference[] {
  if (before === after) return [];
  if (Array.isArray(before) && Array.isArray(after)) {
    const longer = before.length > after.length ? before : after;
    return longer.flatMap((_, index) => differences(before[index], after[index], `${path}/${index}`));
  }
  if (isRecord(before) && isRecord(after)) {
    const keys = new Set([...Object.keys(before), ...Object.keys(after)]);
    return [...keys].flatMap((key) => differences(own(before, key), own(after, key), `${path}/${key}`));
  }
  const areScalars = [before, after].every((value) => value !== undefined && typeof value !== "object");
  return areScalars && String(before) === String(after) ? [] : [{ path, before, after }];
}

export const isSame = (a: Json | undefined, b: Json | undefined): boolean => differences(a, b).length === 0;

/** JSON as CloudFormation writes it, with numbers and booleans quoted. */
export function quotedJson(value: unknown): string {
  return JSON.stringify(value, (_, item) =>
    typeof item === "number" || typeof item === "boolean" ? String(item) : item,
  );
}
