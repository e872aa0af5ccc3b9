import { isRecord, own } from "../core/data.ts";
import { type Entry, entryAt, listNeeds, type Need } from "./needs.ts";
import { parseLiveTemplate } from "./parse.ts";
import { formatPath, valueAt } from "./references.ts";
import type { Path } from "./syntax.ts";
import { resourcesOf, type Template } from "./template.ts";
import { NON_ASCII } from "./write.ts";

// GetTemplate returns a question mark for each character outside ASCII.

/**
 * The paths of text that may have been damaged and that reaches these resources, through parameter defaults,
 * conditions and mappings too. Without `logicalIds`, that of every resource and output.
 */
export function findPossibleDamage(liveBody: string, logicalIds?: readonly string[]): string[] {
  // One character that came through shows that none was replaced.
  if (!liveBody.includes("?") || liveBody.replace(/^\uFEFF/, "").search(NON_ASCII) >= 0) return [];
  const template = parseLiveTemplate(liveBody);
  const entries = [
    ...(logicalIds ?? [...resourcesOf(template).keys()]).map((id): Entry => ["Resources", id]),
    ...(logicalIds ? [] : Object.keys(template.Outputs ?? {})).map((name): Entry => ["Outputs", name]),
  ];
  const reached = listNeeds(template, entries).flatMap((need) => pathsReachedBy(template, need));
  const roots = new Map([...entries, ...reached].map((path) => [JSON.stringify(path), path]));
  const paths = [...roots.values()].flatMap((path) => questionMarks(valueAt(template, path), path));
  return [...new Set(paths.map(formatPath))];
}

function pathsReachedBy(template: Template, { entry, use }: Need): Path[] {
  if (entry[0] === "Parameters") return [[...entry, "Default"]];
  if (entry[0] !== "Mappings") return [entry];
  const [, topKey, secondKey] = valueAt(template, use.path) as unknown[];
  const mapping = entryAt(template, entry);
  return keysChosenBy(topKey, mapping).flatMap((top) =>
    keysChosenBy(secondKey, valueAt(mapping, [top])).map((second) => [...entry, top, second]),
  );
}

function keysChosenBy(key: unknown, mapping: unknown): string[] {
  return isRecord(key) ? Object.keys(isRecord(mapping) ? mapping : {}) : [String(key)];
}

function questionMarks(value: unknown, path: Path): Path[] {
  if (isNeverSent(path)) return [];
  if (String(path.at(-1)).includes("?")) return [path];
  if (typeof value === "string") return value.includes("?") && !allowsOnlyAscii(value, path) ? [path] : [];
  if (Array.isArray(value)) return value.flatMap((item, index) => questionMarks(item, [...path, index]));
  return Object.entries(isRecord(value) ? value : {}).flatMap(([key, item]) =>
    questionMarks(item, [...path, key]),
  );
}

/** Notes that stay in the template. An instance does read its `AWS::CloudFormation::Init`. */
function isNeverSent([section, , attribute, key]: Path): boolean {
  if (section === "Outputs") return attribute === "Description";
  return (
    section === "Resources" &&
    attribute === "Metadata" &&
    key !== undefined &&
    !/^(AWS|Fn)::/.test(String(key))
  );
}

/** Schedules and IAM actions use `?` as a wildcard, and AWS would have rejected anything outside ASCII. */
function allowsOnlyAscii(text: string, path: Path): boolean {
  const key = String(path.findLast((step) => typeof step === "string"));
  if (key === "Action" || key === "NotAction")
    return path.includes("Statement") && /^[\w-]+:[\w*?]+$/.test(text);
  return /Schedule|Cron/.test(key) && /^cron\([\w*?,/# -]+\)$/.test(text);
}

/** Whether the live template is what `GetTemplate` would return for the local one, layout aside. */
export function matchesApartFromDamage(liveBody: string, localBody: string): boolean {
  // Damage can make two keys the same, and then only the text can be compared.
  if (readingsOf(localBody).includes(liveBody)) return true;
  return matches(parseLiveTemplate(liveBody), parseLiveTemplate(localBody, "the given template"));
}

/** The text intact, and with a mark for each character, UTF-16 unit or byte: AWS does not say which it is. */
function readingsOf(text: string): string[] {
  if (text.search(NON_ASCII) < 0) return [text];
  const bytes = Buffer.from(text).toString("latin1");
  return [
    text,
    text.replace(/\P{ASCII}/gu, "?"),
    text.replace(NON_ASCII, "?"),
    bytes.replace(NON_ASCII, "?"),
  ];
}

function matches(live: unknown, local: unknown): boolean {
  if (typeof local === "string") return typeof live === "string" && readingsOf(local).includes(live);
  if (Array.isArray(local))
    return (
      Array.isArray(live) &&
      live.length === local.length &&
      local.every((item, index) => matches(live[index], item))
    );
  if (!isRecord(local) || !isRecord(live)) return live === local;
  const unmatched = new Set(Object.keys(live));
  const hasMatch = ([key, item]: [string, unknown]) =>
    readingsOf(key).some((reading) => matches(own(live, reading), item) && unmatched.delete(reading));
  return Object.entries(local).every(hasMatch) && unmatched.size === 0;
}
