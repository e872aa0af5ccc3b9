import type { Json } from "../../../template/template.ts";
import { textOf } from "../../cloud-control/values.ts";
import { templateError } from "../errors.ts";
import { holdsUnknown, unknown } from "./unknown.ts";

function pair(name: string, argument: Json): [Json, Json] {
  if (Array.isArray(argument) && argument.length === 2) return argument as [Json, Json];
  throw templateError(`every ${name} object requires two parameters.`);
}

function join(argument: Json): Json {
  const [separator, items] = pair("Fn::Join", argument);
  if (Array.isArray(items)) return items.map(textOf).join(textOf(separator));
  if (holdsUnknown(items)) return unknown("Fn::Join", argument);
  throw templateError(
    "every Fn::Join object requires two parameters, (1) a string delimiter and (2) a list of strings to be joined or a function that returns a list of strings (such as Fn::GetAZs) to be joined.",
  );
}

function select(argument: Json): Json {
  const [index, items] = pair("Fn::Select", argument);
  const item = Array.isArray(items) ? items[Number(index)] : undefined;
  if (item !== undefined) return item;
  if (holdsUnknown(argument)) return unknown("Fn::Select", argument);
  throw templateError(`Fn::Select cannot select nonexistent value at index ${index}`);
}

function split(argument: Json): Json {
  const [separator, text] = pair("Fn::Split", argument);
  return textOf(text).split(textOf(separator));
}

function cidr(argument: Json): Json {
  const [block = "", count, bits] = Array.isArray(argument) ? argument.map(textOf) : [];
  const [address = ""] = block.split("/");
  const start = address.split(".").reduce((sum, octet) => sum * 256 + Number(octet), 0);
  return Array.from({ length: Math.min(Number(count), 256) }, (_, index) => {
    if (address.includes(":"))
      return `${address.replace(/00::$/, `${index.toString(16).padStart(2, "0")}::`)}/${128 - Number(bits)}`;
    const first = start + index * 2 ** Number(bits);
    return `${[24, 16, 8, 0].map((shift) => (first >>> shift) & 255).join(".")}/${32 - Number(bits)}`;
  });
}

const onceKnown = (name: string, apply: (argument: Json) => Json): [string, (argument: Json) => Json] => [
  name,
  (argument) => (holdsUnknown(argument) ? unknown(name, argument) : apply(argument)),
];

/** The intrinsic functions whose result depends on their evaluated argument alone. */
export const PURE_FUNCTIONS = new Map<string, (argument: Json) => Json>([
  ["Fn::Join", join],
  ["Fn::Select", select],
  onceKnown("Fn::Split", split),
  onceKnown("Fn::Cidr", cidr),
  onceKnown("Fn::Base64", (text) => Buffer.from(textOf(text)).toString("base64")),
  onceKnown("Fn::Length", (items) => (Array.isArray(items) ? items.length : 0)),
  onceKnown("Fn::ToJsonString", (value) => JSON.stringify(value)),
]);
