import { groupBy, isRecord } from "../core/data.ts";
import { type Entry, entryAt, listNeeds, type Need } from "./needs.ts";
import { parseLiveTemplate, readLiveDocument } from "./parse.ts";
import { formatPath, valueAt } from "./references.ts";
import { childOf, type Path, type Scalar, type Syntax } from "./syntax.ts";
import { resourcesOf, type Template } from "./template.ts";
import { NON_ASCII, writeDocument } from "./write.ts";

// GetTemplate returns a question mark for each character outside ASCII.

/**
 * The paths of text that may have been damaged and that reaches these resources, through parameter defaults,
 * conditions and mappings too. Without `logicalIds`, that of every resource.
 */
export function findPossibleDamage(liveBody: string, logicalIds?: readonly string[]): string[] {
  if (!mayBeDamaged(liveBody)) return [];
  const template = parseLiveTemplate(liveBody);
  const entries = (logicalIds ?? [...resourcesOf(template).keys()]).map((id): Entry => ["Resources", id]);
  return [...new Set(damageReaching(template, entries).map(formatPath))];
}

/** One character that came through shows that none was replaced. */
export function mayBeDamaged(liveBody: string): boolean {
  return liveBody.includes("?") && liveBody.replace(/^\uFEFF/, "").search(NON_ASCII) < 0;
}

function damageReaching(template: Template, entries: Entry[]): Path[] {
  const reached = listNeeds(template, entries).flatMap((need) => pathsReachedBy(template, need));
  const roots = new Map([...entries, ...reached].map((path) => [JSON.stringify(path), path]));
  return [...roots.values()]
    .flatMap((path) => questionMarks(valueAt(template, path), path))
    .filter((path) => !isNeverSent(path));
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

export function questionMarks(value: unknown, path: Path): Path[] {
  if (String(path.at(-1)).includes("?")) return [path];
  if (typeof value === "string") return value.includes("?") && !allowsOnlyAscii(value, path) ? [path] : [];
  if (Array.isArray(value)) return value.flatMap((item, index) => questionMarks(item, [...path, index]));
  return Object.entries(isRecord(value) ? value : {}).flatMap(([key, item]) =>
    questionMarks(item, [...path, key]),
  );
}

/** Notes that stay in the template. An instance does read its `AWS::CloudFormation::Init`. */
export function isNeverSent([section, , attribute, key]: Path): boolean {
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

/** The outputs and parameters whose live values may not be ASCII, so that a `?` that reaches them may be damage. */
interface Witnesses {
  outputs?: readonly string[];
  parameters?: readonly string[];
}

/**
 * The live template, with each damaged text put back as the local one spells it. The two may differ in anything
 * else. `doubtfulPaths` is the text that is still in doubt, of that whose damage no change set would show.
 */
export function restoreDamage(liveBody: string, localBody: string | undefined, witnesses: Witnesses = {}) {
  if (!mayBeDamaged(liveBody)) return { body: liveBody, doubtfulPaths: [] };
  const body = localBody === undefined ? liveBody : respelled(liveBody, localBody);
  const template = parseLiveTemplate(body);
  const local = localBody === undefined ? undefined : parseLiveTemplate(localBody, "the given template");
  const isInDoubt = (path: Path) => {
    const text = String(valueAt(template, path));
    return text.search(NON_ASCII) < 0 && text !== valueAt(local, path);
  };
  const paths = unseenDamage(template, witnesses).filter(isInDoubt);
  return { body, doubtfulPaths: [...new Set(paths.map(formatPath))] };
}

function unseenDamage(template: Template, { outputs = [], parameters = [] }: Witnesses): Path[] {
  const reaching = (names: readonly string[]) =>
    damageReaching(
      template,
      names.map((name) => ["Outputs", name]),
    );
  const choices = parameters.map((key) => ["Parameters", key, "AllowedValues"]);
  return [
    ...reaching(outputs),
    // A damaged condition can change or drop any output.
    ...reaching(Object.keys(template.Outputs ?? {})).filter(([section]) => section === "Conditions"),
    ...choices.flatMap((path) => questionMarks(valueAt(template, path), path)),
  ];
}

function respelled(liveBody: string, localBody: string): string {
  // Damage can make two keys the same, and then only the text can be compared.
  if (readingsOf(localBody).includes(liveBody)) return localBody;
  const [live, local] = [readLiveDocument(liveBody), readLiveDocument(localBody, "the given template")];
  const texts = new Set(textsIn(local.root).filter((text) => /[?\P{ASCII}]/u.test(text)));
  const pairs = [...texts].flatMap((text) =>
    [...new Set(readingsOf(text))].map((reading) => ({ reading, text })),
  );
  const spellings = groupBy(pairs, ({ reading }) => reading);

  // The text in the same place, or else the only one that fits: a transform or an edit may have moved it.
  function scalar(node: Scalar, twin?: Syntax): Scalar {
    const fits = (spellings.get(node.text) ?? []).map(({ text }) => text);
    const text =
      fits.length === 1 ? fits[0] : fits.find((one) => twin?.kind === "scalar" && one === twin.text);
    return text === undefined || text === node.text ? node : { ...node, text, isPlain: false };
  }
  function restored(node: Syntax, twin?: Syntax): Syntax {
    if (node.kind === "scalar") return scalar(node, twin);
    if (node.kind === "list")
      return { ...node, items: node.items.map((item, index) => restored(item, childOf(twin, index))) };
    const entries = [...node.entries.values()].map((entry) => {
      const key = scalar(entry.key);
      return [key.text, { key, value: restored(entry.value, childOf(twin, key.text)) }] as const;
    });
    return { ...node, entries: new Map(entries) };
  }
  return writeDocument({ ...live, root: restored(live.root, local.root), source: local.source });
}

function textsIn(node: Syntax): string[] {
  if (node.kind === "scalar") return [node.text];
  if (node.kind === "list") return node.items.flatMap(textsIn);
  return [...node.entries].flatMap(([name, { value }]) => [name, ...textsIn(value)]);
}

/** The text intact, and with a mark for each character, UTF-16 unit or byte: AWS does not say which it is. */
export function readingsOf(text: string): string[] {
  if (text.search(NON_ASCII) < 0) return [text];
  const bytes = Buffer.from(text).toString("latin1");
  return [
    text,
    text.replace(/\P{ASCII}/gu, "?"),
    text.replace(NON_ASCII, "?"),
    bytes.replace(NON_ASCII, "?"),
  ];
}
