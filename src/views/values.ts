import { isRecord } from "../core/data.ts";
import { callOf } from "../template/evaluate.ts";
import type { Json } from "../template/template.ts";
import type { Style } from "./terminal.ts";

const INLINE_WIDTH = 60;
const MOST_LINES = 40;

/** A value on one line, with functions in their short form: `!GetAtt Queue.Arn`. */
function inline(value: Json): string {
  const [name, argument = null] = callOf(value) ?? [];
  if (name) {
    const isDotted = name === "Fn::GetAtt" && Array.isArray(argument) && !argument.some(isRecord);
    return `!${name.replace("Fn::", "")} ${isDotted ? argument.join(".") : inline(argument)}`;
  }
  if (Array.isArray(value)) return `[${value.map(inline).join(", ")}]`;
  if (isRecord(value)) {
    const fields = Object.entries(value).map(([key, item]) => `${inline(key)}: ${inline(item)}`);
    return `{${fields.join(", ")}}`;
  }
  return typeof value === "string" && /^$|^\s|\s$|[\n\t]/.test(value) ? JSON.stringify(value) : String(value);
}

/** A long value, laid out like YAML. */
function block(value: Json): string[] {
  if (typeof value === "string" && value.includes("\n")) return value.trimEnd().split("\n");
  const text = inline(value);
  if (text.length <= INLINE_WIDTH || typeof value !== "object" || value === null || callOf(value))
    return [text];
  if (Array.isArray(value))
    return value.flatMap((item) => block(item).map((line, index) => `${index === 0 ? "-" : " "} ${line}`));
  return Object.entries(value).flatMap(([key, item]) => {
    const lines = block(item);
    const fits = lines.length === 1 && lines[0] === inline(item);
    return fits ? [`${inline(key)}: ${lines[0]}`] : [`${inline(key)}:`, ...lines.map((line) => `  ${line}`)];
  });
}

/** One property's old and new value: on one line when they are short, and otherwise as a small diff. */
export function changeLines(
  { path, before, after, note }: { path: string; before?: Json; after?: Json; note?: string },
  style: Style,
): string[] {
  const label = inline(path);
  const suffix = note ? ` ${note}` : "";
  const [old, current] = [before, after].map((value) => (value === undefined ? undefined : inline(value)));
  if (old === undefined && current === undefined) return [`${label}${suffix}`];
  if ((old?.length ?? 0) + (current?.length ?? 0) <= INLINE_WIDTH) {
    if (old === undefined) return [`${style.green(`+ ${label}: ${current}`)}${suffix}`];
    if (current === undefined) return [`${style.red(`- ${label}: ${old}`)}${suffix}`];
    return [`${label}: ${style.red(old)} → ${style.green(current)}${suffix}`];
  }
  const [gone, added] = withoutCommonEnds(...([before, after].map(linesOf) as [string[], string[]]));
  return [
    `${label}:${suffix}`,
    ...shortened(gone).map((line) => style.red(`  - ${line}`)),
    ...shortened(added).map((line) => style.green(`  + ${line}`)),
  ];
}

const linesOf = (value: Json | undefined) => (value === undefined ? [] : block(value));

/** A script that changes in one line is shown by that line. */
function withoutCommonEnds(a: string[], b: string[]): [string[], string[]] {
  const shortest = Math.min(a.length, b.length);
  let [start, end] = [0, 0];
  while (start < shortest && a[start] === b[start]) start++;
  while (start + end < shortest && a.at(-1 - end) === b.at(-1 - end)) end++;
  return [a.slice(start, a.length - end), b.slice(start, b.length - end)];
}

function shortened(lines: string[]): string[] {
  const rest = lines.length - MOST_LINES;
  return rest > 1 ? [...lines.slice(0, MOST_LINES), `… ${rest} more lines, all in --json`] : lines;
}

export interface Named {
  path: string;
  constructPath?: string;
}

export const fullNameOf = ({ path, constructPath }: Named) =>
  constructPath ? `${constructPath} [${path}]` : path;
