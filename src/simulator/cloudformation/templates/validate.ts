import { isRecord, own } from "../../../core/data.ts";
import type { Json, Template } from "../../../template/template.ts";
import { knownTypes } from "../../../template/type-facts.ts";
import { asList } from "../../cloud-control/values.ts";
import { bracketed, formatError, templateError, validationError } from "../errors.ts";
import { evaluate, type Scope } from "./evaluate.ts";
import { unknown } from "./unknown.ts";

const SECTIONS = new Set(
  "AWSTemplateFormatVersion Description Metadata Parameters Rules Mappings Conditions Transform Resources Outputs Hooks".split(
    " ",
  ),
);
const RESOURCE_KEYS = new Set(
  "Type Properties DependsOn Condition Metadata DeletionPolicy UpdateReplacePolicy CreationPolicy UpdatePolicy Version Description".split(
    " ",
  ),
);
const PSEUDO_PARAMETER = /^AWS::(AccountId|NotificationARNs|Partition|Region|StackId|StackName|URLSuffix)$/;
const LIMITS = { Resources: 500, Parameters: 200, Outputs: 200, Mappings: 200 };

/** The checks that need no parameter values, on a template whose transforms have run. */
export function validateTemplate(template: Template): void {
  const strays = Object.keys(template).filter((section) => !SECTIONS.has(section));
  if (strays.length > 0)
    throw validationError(`Invalid template property or properties ${bracketed(strays)}`);
  if (!isRecord(template.Resources) || Object.keys(template.Resources).length === 0)
    throw formatError("At least one Resources member must be defined.");
  for (const [section, limit] of Object.entries(LIMITS)) {
    const count = Object.keys(template[section as keyof typeof LIMITS] ?? {}).length;
    if (count > limit)
      throw formatError(
        `Number of ${section.toLowerCase()}, ${count}, is greater than maximum allowed, ${limit}`,
      );
  }
  for (const [logicalId, resource] of Object.entries(template.Resources)) checkResource(logicalId, resource);
  const unknownTypes = new Set(
    Object.values(template.Resources).flatMap(({ Type }) => (exists(Type) ? [] : Type)),
  );
  if (unknownTypes.size > 0) throw formatError(`Unrecognized resource types: ${bracketed(unknownTypes)}`);
  for (const [key, output] of Object.entries(template.Outputs ?? {})) {
    if (!isRecord(output) || output.Value === undefined)
      throw formatError("Every Outputs member must contain a Value object");
    if (output.Value === null)
      throw validationError(`[/Outputs/${key}/Value] 'null' values are not allowed in templates`);
  }
  checkNames(template, "Resources");
  checkNames(template, "Outputs");
}

const AWS_TYPES = new Set(
  [...knownTypes(), "AWS::CDK::Metadata"].filter((type) => !type.startsWith("AWS::Serverless::")),
);

/** Any custom or third-party type is taken to be registered. */
const exists = (type: string) => (type.startsWith("AWS::") ? AWS_TYPES.has(type) : type.includes("::"));

function checkResource(logicalId: string, resource: unknown): void {
  if (!/^[a-z0-9]+$/i.test(logicalId)) throw formatError(`Resource name ${logicalId} is non alphanumeric.`);
  if (!isRecord(resource)) throw formatError("Any Resources member must be an object.");
  if (typeof resource.Type !== "string")
    throw formatError(`[/Resources/${logicalId}] Every Resources object must contain a Type member.`);
  const stray = Object.keys(resource).find((key) => !RESOURCE_KEYS.has(key));
  if (stray) throw validationError(`Invalid template resource property '${stray}'`);
}

/** Evaluates a section with nothing known, which takes both branches of every `Fn::If`. */
function checkNames(template: Template, section: "Resources" | "Outputs"): void {
  const unresolved = new Set<string>();
  const isResource = (name: string) => own(template.Resources, name) !== undefined;
  const isCondition = (name: string) => own(template.Conditions, name) !== undefined;
  const scope: Scope = {
    mappings: template.Mappings,
    parameter: (name) =>
      own(template.Parameters, name) || PSEUDO_PARAMETER.test(name) ? unknown() : undefined,
    condition(name) {
      if (!isCondition(name)) throw templateError(`unresolved condition dependency ${name} in Fn::If`);
      return undefined;
    },
    ref(name) {
      if (!isResource(name)) unresolved.add(name);
      return unknown();
    },
    attribute(name) {
      if (!isResource(name))
        throw templateError(`instance of Fn::GetAtt references undefined resource ${name}`);
      return unknown();
    },
    importValue: () => unknown(),
    stackOutput: () => unknown(),
  };
  for (const entry of Object.values(template[section] ?? {})) {
    if (entry.Condition !== undefined && !isCondition(entry.Condition))
      throw formatError(
        `Unresolved condition dependency ${entry.Condition} in the ${section} block of the template`,
      );
    for (const name of asList<string>(entry.DependsOn)) scope.ref(name);
    evaluate(entry as Json, scope);
  }
  if (unresolved.size > 0) throw formatError(unresolvedIn(section, unresolved));
}

export const unresolvedIn = (section: string, names: Iterable<string>) =>
  `Unresolved resource dependencies ${bracketed(names)} in the ${section} block of the template`;
