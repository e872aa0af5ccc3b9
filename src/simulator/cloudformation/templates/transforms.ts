import { isRecord } from "../../../core/data.ts";
import type { Json, JsonObject, Template } from "../../../template/template.ts";
import { asList, asObject, textOf } from "../../cloud-control/values.ts";
import { readObjectAt } from "../../s3/buckets.ts";
import type { World } from "../../world.ts";
import { validationError } from "../errors.ts";
import { evaluate, type Scope } from "./evaluate.ts";
import { parseDocument } from "./read.ts";
import { expandServerless } from "./serverless.ts";
import { unknown } from "./unknown.ts";

export const declaredTransforms = ({ Transform }: Template) =>
  asList(Transform).map((transform) => textOf(asObject(transform).Name ?? transform));

export const usesTransforms = (template: Template) =>
  template.Transform !== undefined || JSON.stringify(template).includes('"Fn::Transform":');

/** The processed template. AWS's other transforms change nothing here, and the account has no macros. */
export function runTransforms(world: World, original: Template, values: Map<string, Json>): Template {
  const scope = scopeBeforeResources(original, values);
  const { Transform: _transform, ...rest } = original;
  let template = include(world, rest as unknown as Json, scope) as unknown as Template;
  for (const name of declaredTransforms(original)) {
    if (name === "AWS::LanguageExtensions") template = extendLanguage(template, values, scope);
    else if (name.startsWith("AWS::Serverless")) template = expandServerless(template);
    else if (!name.startsWith("AWS::")) throw noSuchTransform(world, name);
  }
  return template;
}

const noSuchTransform = (world: World, name: string) =>
  validationError(`No transform named ${world.accountId}::${name} found.`);

function scopeBeforeResources(template: Template, values: Map<string, Json>): Scope {
  const lookups = { ref: unknown, attribute: unknown, importValue: unknown, stackOutput: unknown };
  return {
    ...lookups,
    mappings: template.Mappings,
    parameter: (name) => values.get(name),
    condition: () => undefined,
  };
}

function mapChildren(node: Json, rewrite: (child: Json) => Json): Json {
  if (Array.isArray(node)) return node.map(rewrite);
  if (!isRecord(node)) return node;
  return Object.fromEntries(Object.entries(node).map(([key, child]) => [key, rewrite(child)]));
}

function include(world: World, node: Json, scope: Scope): Json {
  if (!isRecord(node) || !node["Fn::Transform"])
    return mapChildren(node, (child) => include(world, child, scope));
  const { "Fn::Transform": transform, ...siblings } = node;
  const { Name, Parameters } = asObject(evaluate(transform, scope));
  if (Name !== "AWS::Include") throw noSuchTransform(world, textOf(Name));
  const location = textOf(asObject(Parameters).Location);
  const text = readObjectAt(world, location);
  if (text === undefined)
    throw validationError(`Transform AWS::Include failed with: S3 object [${location}] does not exist.`);
  const snippet = parseDocument(text);
  return isRecord(snippet) ? { ...asObject(include(world, siblings, scope)), ...snippet } : snippet;
}

/** Unrolls the loops, and writes parameter values into the resources, as the real transform does. */
function extendLanguage(template: Template, values: Map<string, Json>, scope: Scope): Template {
  const unrolled = unroll(template as unknown as Json, scope) as unknown as Template;
  const plain = Object.entries(template.Parameters ?? {}).filter(
    ([, { NoEcho, Type }]) => !NoEcho && !Type.startsWith("AWS::SSM::"),
  );
  const known = new Map(plain.map(([name]) => [name, values.get(name)]));
  const inline = (node: Json): Json =>
    (isRecord(node) ? known.get(textOf(node.Ref)) : undefined) ?? mapChildren(node, inline);
  return {
    ...unrolled,
    Resources: inline(unrolled.Resources as unknown as Json) as unknown as Template["Resources"],
  };
}

function unroll(node: Json, scope: Scope): Json {
  if (!isRecord(node)) return mapChildren(node, (child) => unroll(child, scope));
  const entries = Object.entries(node).flatMap(([key, child]): Array<[string, Json]> => {
    if (!key.startsWith("Fn::ForEach::")) return [[key, unroll(child, scope)]];
    const [variable, collection, body = {}] = asList(child);
    return asList(evaluate(collection, scope)).flatMap((item) =>
      Object.entries(unroll(bind(body, textOf(variable), textOf(item)), scope) as JsonObject),
    );
  });
  return Object.fromEntries(entries);
}

function bind(node: Json, variable: string, item: string): Json {
  const fill = (text: string) =>
    text
      .replaceAll(`\${${variable}}`, () => item)
      .replaceAll(`&{${variable}}`, item.replace(/[^a-z0-9]/gi, ""));
  if (typeof node === "string") return fill(node);
  if (!isRecord(node)) return mapChildren(node, (child) => bind(child, variable, item));
  if (node.Ref === variable) return item;
  return Object.fromEntries(
    Object.entries(node).map(([key, child]) => [fill(key), bind(child, variable, item)]),
  );
}
