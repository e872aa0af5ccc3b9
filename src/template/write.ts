import { type Document, readLiveDocument } from "./parse.ts";
import type { List, Mapping, Scalar, Syntax } from "./syntax.ts";

/** The same template in fewer bytes. Comments go and aliases are spelled out; no value or type changes. */
export function compactBody(body: string): string {
  const compact = writeDocument(readLiveDocument(body, "template"));
  return Buffer.byteLength(compact) < Buffer.byteLength(body) ? compact : body;
}

/** YAML takes these for line ends or forbids them, and JSON leaves them unescaped. */
const UNPRINTABLE = /[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g;
const NOT_PRINTABLE_ASCII = /[\u007f-\uffff]/g;
export const NON_ASCII = /[\u0080-\uffff]/g;

const escaped = (character: string) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;

/** Compact text in the format that was read, because JSON and YAML type unquoted text differently. */
export function writeDocument({ root, format, source }: Document): string {
  const text = format === "json" ? json(root) : yaml(root);
  // What came as an escape stays one: GetTemplate would return the character itself as a question mark.
  return text.replace(source.text.search(NON_ASCII) < 0 ? NOT_PRINTABLE_ASCII : UNPRINTABLE, escaped);
}

function json(node: Syntax): string {
  if (node.kind === "scalar") return node.isPlain ? node.text : quoted(node);
  if (node.kind === "list") return `[${node.items.map(json).join(",")}]`;
  let members = "";
  for (const { key, value } of node.entries.values())
    members += `${members && ","}${quoted(key)}:${json(value)}`;
  return `{${members}}`;
}

function quoted({ text }: Scalar): string {
  return JSON.stringify(text);
}

function yaml(root: Syntax): string {
  return `${yamlValue(root, "\n").trimStart()}\n`;
}

/** Text that every YAML reader takes for a string. */
const UNAMBIGUOUS = /^(?!(?:true|false|yes|no|on|off|null|nan|inf)$)[a-z]{2}(?:[\w./:-]*\w)?$/i;

/** Any other unquoted text is a string, so quotes change nothing and allow escapes. */
const ONE_LINE_OF_ASCII = /^[\t -~]*$/;

function yamlScalar(node: Scalar): string {
  return (node.isPlain ? ONE_LINE_OF_ASCII : UNAMBIGUOUS).test(node.text) ? node.text : quoted(node);
}

function isEmpty(node: List | Mapping): boolean {
  return (node.kind === "list" ? node.items.length : node.entries.size) === 0;
}

/** A collection's lines. `newline` is a line end and the indentation that follows it. */
function block(node: List | Mapping, newline: string): string {
  if (node.kind === "list") return node.items.map((item) => `-${yamlItem(item, newline)}`).join(newline);
  let lines = "";
  for (const { key, value } of node.entries.values()) {
    const inner = value.kind === "list" ? newline : `${newline} `;
    lines += `${lines && newline}${yamlScalar(key) || '""'}:${yamlValue(value, inner)}`;
  }
  return lines;
}

function yamlItem(node: Syntax, newline: string): string {
  const startsOnThisLine = node.kind !== "scalar" && !node.tag && !isEmpty(node);
  return startsOnThisLine ? ` ${block(node, `${newline}  `)}` : yamlValue(node, `${newline} `);
}

function yamlValue(node: Syntax, newline: string): string {
  const tag = node.tag ? ` !${node.tag}` : "";
  if (node.kind === "scalar") return node.isPlain && node.text === "" ? tag : `${tag} ${yamlScalar(node)}`;
  if (isEmpty(node)) return `${tag} ${node.kind === "list" ? "[]" : "{}"}`;
  return tag + newline + block(node, newline);
}
