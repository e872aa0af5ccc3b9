import { own } from "../../../core/data.ts";
import type { Json, Parameter, Template } from "../../../template/template.ts";
import { asList, isTrue, textOf } from "../../cloud-control/values.ts";
import { readParameter } from "../../ssm/parameters.ts";
import type { World } from "../../world.ts";
import { bracketed, validationError } from "../errors.ts";
import type { ParameterValue } from "../model.ts";
import { holdsUnknown } from "./unknown.ts";

export interface ParameterInput {
  ParameterKey: string;
  ParameterValue?: string;
  UsePreviousValue?: string;
}

type Declaration = Parameter &
  Partial<Record<"MinLength" | "MaxLength" | "MinValue" | "MaxValue" | "ConstraintDescription", Json>>;

const isList = ({ Type }: Parameter) => /List(<|>|$)/.test(Type);
const isFromSsm = ({ Type }: Parameter) => Type.startsWith("AWS::SSM::Parameter::Value<");
const itemsOf = (text: string) => text.split(",").map((item) => item.trim());

export const defaultOf = ({ Default }: Parameter) =>
  Default === undefined ? undefined : asList(Default).map(textOf).join(",");

/** A parameter that is left out takes the template's default, never its previous value. */
export function resolveParameters(
  world: World,
  { Parameters: declared = {} }: Template,
  inputs: ParameterInput[],
  previous: Map<string, ParameterValue>,
): Map<string, ParameterValue> {
  const given = new Map(inputs.map((input) => [input.ParameterKey, givenValue(input, previous)]));
  const undeclared = [...given.keys()].filter((key) => !own(declared, key));
  if (undeclared.length > 0)
    throw validationError(`Parameters: ${bracketed(undeclared)} do not exist in the template`);
  const parameters = new Map<string, ParameterValue>();
  const missing: string[] = [];
  for (const [key, declaration] of Object.entries(declared)) {
    const value = given.get(key) ?? defaultOf(declaration);
    if (value === undefined) missing.push(key);
    else parameters.set(key, checked(world, key, declaration, value));
  }
  if (missing.length > 0) throw validationError(`Parameters: ${bracketed(missing)} must have values`);
  return parameters;
}

function givenValue(input: ParameterInput, previous: Map<string, ParameterValue>): string | undefined {
  const { ParameterKey: key, ParameterValue: value } = input;
  if (!isTrue(input.UsePreviousValue)) return value;
  const invalid = `Invalid input for parameter key ${key}. Cannot specify usePreviousValue as true`;
  if (value) throw validationError(`${invalid} and non empty value for a parameter`);
  if (!previous.has(key))
    throw validationError(`${invalid} for a parameter key not in the previous template`);
  return previous.get(key)?.value;
}

function checked(world: World, key: string, declaration: Declaration, value: string): ParameterValue {
  const noEcho = isTrue(declaration.NoEcho);
  if (holdsUnknown(value)) return { value, noEcho };
  if (isFromSsm(declaration)) {
    const resolved = readParameter(world, value)?.value;
    if (resolved !== undefined) return { value, resolved, noEcho };
    throw validationError(`Unable to fetch parameters [${value}] from parameter store for this account.`);
  }
  const items = isList(declaration) ? itemsOf(value) : [value];
  const broken = items.map((item) => brokenConstraint(declaration, item)).find(Boolean);
  if (!broken) return { value, noEcho };
  const { ConstraintDescription: description } = declaration;
  throw validationError(
    description
      ? `Parameter ${key} failed to satisfy constraint: ${description}`
      : `Parameter '${key}' ${broken}`,
  );
}

function brokenConstraint(declaration: Declaration, value: string): string | undefined {
  const { Type, AllowedValues, AllowedPattern, MinLength, MaxLength, MinValue, MaxValue } = declaration;
  if (Type.includes("Number") && Number.isNaN(Number(value || "none"))) return "must be a number.";
  if (AllowedValues && !AllowedValues.map(textOf).includes(value)) return "must be one of AllowedValues";
  if (AllowedPattern && !matches(AllowedPattern, value)) return `must match pattern ${AllowedPattern}`;
  if (value.length < Number(MinLength)) return `must contain at least ${MinLength} characters`;
  if (value.length > Number(MaxLength)) return `must contain at most ${MaxLength} characters`;
  if (Number(value) < Number(MinValue)) return `must be a number not less than ${MinValue}`;
  if (Number(value) > Number(MaxValue)) return `must be a number not greater than ${MaxValue}`;
  return undefined;
}

/** Patterns are Java's. One that JavaScript cannot read admits everything. */
function matches(pattern: string, value: string): boolean {
  try {
    return new RegExp(`^(?:${pattern})$`, pattern.includes("\\p{") ? "u" : "").test(value);
  } catch {
    return true;
  }
}

/** What `Ref` gives for each parameter. */
export function refValues(
  template: Template,
  parameters: Map<string, ParameterValue>,
): Array<[string, Json]> {
  return [...parameters].map(([key, { value, resolved = value }]) => {
    const declaration = own(template.Parameters, key);
    const splits = declaration && isList(declaration) && !holdsUnknown(resolved);
    return [key, splits ? itemsOf(resolved) : resolved];
  });
}

export function describeParameters(parameters: Map<string, ParameterValue>) {
  const described = [...parameters].map(([ParameterKey, { value, resolved, noEcho }]) => ({
    ParameterKey,
    ParameterValue: noEcho ? "****" : value,
    ResolvedValue: noEcho && resolved ? "****" : resolved,
  }));
  return described.length > 0 ? described : undefined;
}
