import { isRecord, mapStrings } from "../../../core/data.ts";
import type { Json } from "../../../template/template.ts";

const MARK = "{{changeSet:";

export const KNOWN_AFTER_APPLY = `${MARK}KNOWN_AFTER_APPLY}}`;

/** Stands for a value that only a deployment can give. Two are equal when they have the same origin. */
export const unknown = (...origin: unknown[]) => `${MARK}${JSON.stringify(origin)}}}`;

export function holdsUnknown(value: Json | undefined): boolean {
  if (typeof value === "string") return value.includes(MARK);
  return (Array.isArray(value) || isRecord(value)) && Object.values(value).some(holdsUnknown);
}

export const showUnknowns = <T>(value: T): T =>
  mapStrings(value, (text) => (holdsUnknown(text) ? KNOWN_AFTER_APPLY : text));
