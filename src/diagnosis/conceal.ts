import { isRecord, own } from "../core/data.ts";
import { looksSecret, MASK, namedSecrets } from "../core/mask.ts";
import { callOf, type StaticScope } from "../template/evaluate.ts";
import { listNameUses } from "../template/references.ts";
import type { Json, Parameter } from "../template/template.ts";

// The masker knows secrets by their values. These know them by where they stand in a template.

export const isNoEcho = (parameter: Parameter | undefined) =>
  String(parameter?.NoEcho).toLowerCase() === "true";

/** Whether what AWS makes of this piece of a template holds a `NoEcho` parameter or a stored secret. */
export const bearsSecret = (value: Json | undefined, scope: StaticScope) =>
  /\{\{resolve:(secretsmanager|ssm-secure)/.test(JSON.stringify(value ?? null)) ||
  usesSecretParameter(value, scope);

export function usesSecretParameter(value: unknown, { template, parameters }: StaticScope): boolean {
  return listNameUses(value, ["", ""]).some(
    ({ kind, name }) =>
      kind !== "Condition" && (isNoEcho(own(template.Parameters, name)) || own(parameters, name) === MASK),
  );
}

/** A nested stack shows a secret that its parent passes it, unless it too says `NoEcho`. This hides those. */
export function inheritSecrets<Scope extends StaticScope>(
  child: Scope,
  parent: StaticScope,
  logicalId: string,
): Scope {
  const passed = own(parent.template.Resources, logicalId)?.Properties?.Parameters;
  const parameters = Object.entries(child.parameters).map(([key, value]) => {
    const source = isRecord(passed) && !callOf(passed) ? own(passed, key) : passed;
    return [key, bearsSecret(source, parent) ? MASK : value];
  });
  return { ...child, parameters: Object.fromEntries(parameters) };
}

/** Names that speak of a secret without holding one. */
const ABOUT_SECRET = /(Arn|SecretId|ValueFrom|Length|Validity|Units|Tokens|Required|Enabled|\.Name)\W*$/i;
/** A policy statement and the recipe for a password hold none, and a reviewer must see them. */
const IN_THE_OPEN = /\bStatement\b|GenerateSecretString/;
const POINTS_AT_SECRET = /^(arn:|\{\{resolve:|true$|false$)/;
const LABELS = ["Name", "Key", "ParameterKey", "OptionName"];

/** Masks the literals that stand under a name such as `Password`. `name` is the path to `value`. */
export function concealByName(value: Json, name: string): Json {
  if (Array.isArray(value)) return value.map((item) => concealByName(item, name));
  if (isRecord(value)) {
    const call = callOf(value)?.[0];
    if (call === "Ref" || call === "Fn::GetAtt" || call === "Fn::ImportValue") return value;
    const label = LABELS.map((key) => value[key]).find((text) => typeof text === "string") ?? "";
    const entries = Object.entries(value).map(([key, item]) => [
      key,
      LABELS.includes(key) ? item : concealByName(item, call ? name : `${name}[${label}].${key}`),
    ]);
    return Object.fromEntries(entries);
  }
  const isNamed = looksSecret(name) || isSecretVariable(name, String(value));
  const isSecret = isNamed && !ABOUT_SECRET.test(name) && !IN_THE_OPEN.test(name);
  return isSecret && !POINTS_AT_SECRET.test(String(value)) && value !== null ? MASK : value;
}

/** Environment variables have spellings of their own, such as `DB_PASS` and `STRIPE_KEY`. */
function isSecretVariable(path: string, value: string): boolean {
  const variable = /(\w+)(\]\.Value)?$/.exec(path)?.[1] ?? "";
  return namedSecrets([[variable, value]]).includes(value);
}
