import { isRecord, own } from "../../../core/data.ts";
import type { Json, JsonObject } from "../../../template/template.ts";
import { asList, asObject, textOf } from "../../cloud-control/values.ts";
import { templateError } from "../errors.ts";
import type { Deployment } from "../model.ts";
import { PURE_FUNCTIONS } from "./functions.ts";
import { holdsUnknown, unknown } from "./unknown.ts";

/** The values that come from outside the template. */
export interface Lookups {
  ref(logicalId: string): Json;
  attribute(logicalId: string, name: string): Json;
  importValue(name: string): Json;
  stackOutput(address: JsonObject): Json;
}

export interface Scope extends Lookups {
  mappings: JsonObject | undefined;
  parameter(name: string): Json | undefined;
  /** `undefined` when it is not known, and then both branches are evaluated. */
  condition(name: string): boolean | undefined;
}

export function scopeOf(
  { template, values, conditions }: Pick<Deployment, "template" | "values" | "conditions">,
  lookups: Lookups,
): Scope {
  return {
    ...lookups,
    mappings: template.Mappings,
    parameter: (name) => values.get(name),
    condition: (name) => conditions.get(name),
  };
}

/** Resolves every intrinsic function. `AWS::NoValue` gives `undefined`, and drops out of what holds it. */
export function evaluate(node: Json | undefined, scope: Scope): Json | undefined {
  if (Array.isArray(node))
    return node.map((item) => evaluate(item, scope)).filter((item) => item !== undefined);
  if (!isRecord(node)) return node ?? undefined;
  const entries = Object.entries(node);
  const [name = "", argument = null] = entries[0] ?? [];
  if (entries.length === 1 && (name === "Ref" || name.startsWith("Fn::"))) return call(name, argument, scope);
  const evaluated = entries.map(([key, item]) => [key, evaluate(item, scope)]);
  return Object.fromEntries(evaluated.filter(([, item]) => item !== undefined));
}

function call(name: string, argument: Json, scope: Scope): Json | undefined {
  if (name === "Fn::If") return choose(argument, scope);
  if (name === "Fn::Sub") return substitute(argument, scope);
  const value = evaluate(argument, scope) ?? "";
  switch (name) {
    case "Ref":
      return ref(textOf(value), scope);
    case "Fn::GetAtt":
      return getAtt(value, scope);
    case "Fn::FindInMap":
      return findInMap(asList(value), scope);
    case "Fn::GetAZs":
      return ["a", "b", "c"].map((zone) => `${value || scope.parameter("AWS::Region")}${zone}`);
    case "Fn::ImportValue":
      return scope.importValue(textOf(value));
    case "Fn::GetStackOutput":
      return scope.stackOutput(asObject(value));
  }
  const apply = PURE_FUNCTIONS.get(name);
  if (!apply) throw templateError(`Encountered unsupported function: ${name}`);
  return apply(value);
}

function ref(name: string, scope: Scope): Json | undefined {
  return name === "AWS::NoValue" ? undefined : (scope.parameter(name) ?? scope.ref(name));
}

function getAtt(argument: Json, scope: Scope): Json {
  const [logicalId, ...path] = (typeof argument === "string" ? argument.split(".") : asList(argument)).map(
    textOf,
  );
  if (logicalId && path.join("")) return scope.attribute(logicalId, path.join("."));
  throw templateError(
    "every Fn::GetAtt object requires two non-empty parameters, the resource name and the resource attribute",
  );
}

function choose(argument: Json, scope: Scope): Json | undefined {
  if (!Array.isArray(argument) || argument.length !== 3)
    throw templateError("Fn::If requires a list argument with three elements");
  const [name, whenTrue, whenFalse] = argument;
  const holds = scope.condition(textOf(name));
  if (holds === undefined) return unknown(evaluate(whenTrue, scope), evaluate(whenFalse, scope));
  return evaluate(holds ? whenTrue : whenFalse, scope);
}

function substitute(argument: Json, scope: Scope): Json {
  const [text, variables] = asList(argument);
  if (typeof text !== "string")
    throw templateError("One or more Fn::Sub intrinsic functions don't specify expected arguments.");
  const locals = new Map(
    Object.entries(asObject(variables)).map(([key, item]) => [key, evaluate(item, scope)]),
  );
  return text.replace(/\$\{([^}]*)\}/g, (_, inner: string) => {
    if (inner.startsWith("!")) return `\${${inner.slice(1)}}`;
    const name = inner.trim();
    if (locals.has(name)) return textOf(locals.get(name));
    return textOf(name.includes(".") ? getAtt(name, scope) : ref(name, scope));
  });
}

function findInMap(argument: Json[], scope: Scope): Json {
  const keys = argument.slice(0, 3);
  if (holdsUnknown(keys)) return unknown("Fn::FindInMap", keys);
  const found = keys.reduce<Json | undefined>((map, key) => own(asObject(map), textOf(key)), scope.mappings);
  const value = found ?? asObject(argument[3]).DefaultValue;
  if (value === undefined) throw templateError(`Unable to get mapping for ${keys.map(textOf).join("::")}`);
  return value;
}
