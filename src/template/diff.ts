import { groupBy, isRecord, own } from "../core/data.ts";
import { callOf } from "./evaluate.ts";
import type { Json, JsonObject } from "./template.ts";

export interface PropertyChange {
  /** The top-level property, as `typeFacts` names it. */
  property: string;
  /** Such as `ContainerDefinitions[web].Environment[PORT].Value`. An item goes by its name where it has one. */
  path: string;
  /** Absent when the value is new. */
  before?: Json;
  /** Absent when the value is gone. */
  after?: Json;
}

type Change = Omit<PropertyChange, "property">;
type Maybe = Json | undefined;

const NAME_KEYS = ["Name", "Key", "Sid", "PolicyName", "IndexName", "AttributeName", "Id"];

/** The smallest values that differ. They are not masked. `80` and `"80"` are the same, as to CloudFormation. */
export function diffProperties(before: JsonObject = {}, after: JsonObject = {}): PropertyChange[] {
  return keysOf(before, after).flatMap((property) =>
    diff(own(before, property), own(after, property), property).map((change) => ({ property, ...change })),
  );
}

function keysOf(before: object | null, after: object | null): string[] {
  return [...new Set([...Object.keys(before ?? {}), ...Object.keys(after ?? {})])];
}

/** The same text for values that mean the same. */
function canonical(value: Maybe): string {
  if (Array.isArray(value)) return `[${value.map(canonical)}]`;
  if (!isRecord(value))
    return value === undefined || value === null ? String(value) : JSON.stringify(String(value));
  const keys = Object.keys(value).sort();
  return `{${keys.map((key) => JSON.stringify(key) + canonical(value[key]))}}`;
}

function diff(before: Maybe, after: Maybe, path: string): Change[] {
  if (isRecord(before) && isRecord(after) && !callOf(before) && !callOf(after))
    return keysOf(before, after).flatMap((key) => diff(own(before, key), own(after, key), `${path}.${key}`));
  const inside = Array.isArray(before) && Array.isArray(after) ? diffLists(before, after, path) : [];
  if (inside.length > 0 || canonical(before) === canonical(after)) return inside;
  return [{ path, ...(before !== undefined && { before }), ...(after !== undefined && { after }) }];
}

/** Nothing, when the items changed places: then only the whole list shows what happened. */
function diffLists(before: Json[], after: Json[], path: string): Change[] {
  const nameKey = NAME_KEYS.find((key) => namesEachItem(key, before) && namesEachItem(key, after));
  const identify = (item: Json) => (nameKey ? String((item as JsonObject)[nameKey]) : canonical(item));
  const [old, current] = [before.map(identify), after.map(identify)];
  const [gone, added] = [unpaired(old, current), unpaired(current, old)];
  const kept = (identities: string[], left: Set<number>) => identities.filter((_, index) => !left.has(index));
  if (canonical(kept(old, gone)) !== canonical(kept(current, added))) return [];

  if (nameKey) {
    const byName = (items: Json[]) => new Map(items.map((item) => [identify(item), item]));
    const [from, to] = [byName(before), byName(after)];
    return [...new Set([...old, ...current])].flatMap((name) =>
      diff(from.get(name), to.get(name), `${path}[${name}]`),
    );
  }
  return [...new Set([...gone, ...added])]
    .sort((a, b) => a - b)
    .flatMap((index) =>
      diff(
        gone.has(index) ? before[index] : undefined,
        added.has(index) ? after[index] : undefined,
        `${path}[${index}]`,
      ),
    );
}

function namesEachItem(key: string, items: Json[]): boolean {
  const names = items.map((item) => (isRecord(item) ? item[key] : undefined));
  return names.every((name) => typeof name === "string") && new Set(names).size === names.length;
}

/** The positions of the items that have no partner in the other list. */
function unpaired(identities: string[], others: string[]): Set<number> {
  const partners = groupBy(others, (identity) => identity);
  return new Set(
    [...identities.keys()].filter((index) => partners.get(identities[index] as string)?.pop() === undefined),
  );
}
