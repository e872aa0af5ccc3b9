import { groupBy, isRecord, own } from "../core/data.ts";
import { didYouMean } from "../core/words.ts";
import { listNameUses, type NameUse, valueAt } from "./references.ts";
import type { Path } from "./syntax.ts";
import type { Template } from "./template.ts";
import { isExpandedByAws } from "./transforms.ts";

export interface Fault {
  path: Path;
  cause: string;
}

const PSEUDO_PARAMETERS = [
  "AccountId",
  "NoValue",
  "NotificationARNs",
  "Partition",
  "Region",
  "StackId",
  "StackName",
  "URLSuffix",
].map((name) => `AWS::${name}`);

const SECTIONS = [
  "AWSTemplateFormatVersion",
  "Conditions",
  "Description",
  "Hooks",
  "Mappings",
  "Metadata",
  "Outputs",
  "Parameters",
  "Resources",
  "Rules",
  "Transform",
];

const RESOURCE_ATTRIBUTES = [
  "Condition",
  "CreationPolicy",
  "DeletionPolicy",
  "DependsOn",
  "Description",
  "Metadata",
  "Properties",
  "Type",
  "UpdatePolicy",
  "UpdateReplacePolicy",
  "Version",
];

/** What CloudFormation is certain to reject, up to `limit` faults. A transform could make anything right. */
export function findFaults(template: Template, limit: number): Fault[] {
  if (isExpandedByAws(template)) return [];
  const faults: Fault[] = [];
  for (const fault of allFaults(template)) if (faults.push(fault) === limit) break;
  return faults;
}

function* allFaults(template: Template): Generator<Fault> {
  yield* outlineFaults(template);
  const uses = certainUses(template);
  for (const use of uses) {
    const cause = danglingCause(template, use);
    if (cause) yield { path: use.path, cause };
  }
  const cycle = findCycle(uses.filter((use) => isDependency(template, use)));
  if (cycle[0]) {
    const names = [...cycle, cycle[0]].map(({ path }) => path[1]);
    yield {
      path: cycle[0].path,
      cause: `resources depend on each other in a circle: ${names.join(" -> ")}.`,
    };
  }
}

function* outlineFaults(template: Template): Generator<Fault> {
  const { Resources } = template;
  yield* misspeltKeys(template, [], SECTIONS, "a section");
  if (Object.keys(Resources).length === 0)
    yield { path: ["Resources"], cause: "Resources must hold at least one resource." };
  for (const [logicalId, resource] of Object.entries(Resources)) {
    const path = ["Resources", logicalId];
    if (logicalId.startsWith("Fn::")) {
      yield { path, cause: `${logicalId} needs Transform: AWS::LanguageExtensions.` };
    } else if (typeof resource.Type !== "string" || resource.Type === "") {
      const typo = Object.keys(resource).find((key) => key !== "Type" && didYouMean(key, ["Type"]));
      yield {
        path,
        cause: `resource ${logicalId} has no Type.${typo ? ` Did you mean Type for ${typo}?` : ""}`,
      };
    } else {
      yield* misspeltKeys(resource, path, RESOURCE_ATTRIBUTES, "a resource attribute");
    }
  }
}

/** AWS may add keys, so only a near miss is certain. */
function* misspeltKeys(mapping: object, path: Path, known: string[], noun: string): Generator<Fault> {
  for (const key of Object.keys(mapping)) {
    const meant = known.includes(key) ? "" : didYouMean(key, known);
    if (meant) yield { path: [...path, key], cause: `${key} is not ${noun}.${meant}` };
  }
}

/** Leaves out what a condition may switch off, and keys that only look like a function. */
function certainUses(template: Template): NameUse[] {
  const uses = (["Conditions", "Resources", "Outputs"] as const).flatMap((section) =>
    Object.entries(template[section] ?? {}).flatMap(([name, entry]) => listNameUses(entry, [section, name])),
  );
  return uses.filter(({ kind, path }) => {
    if (kind === "Condition" && path.length === 3) return true;
    const isConditional = valueAt(template, [...path.slice(0, 2), "Condition"]) !== undefined;
    if (isConditional || path.slice(0, -1).includes("Fn::If")) return false;
    return kind === "DependsOn" || Object.keys(valueAt(template, path.slice(0, -1)) as object).length === 1;
  });
}

function danglingCause(template: Template, { kind, name, attribute, path }: NameUse): string | undefined {
  if (kind === "FindInMap") return undefined;
  const takesParameter = kind === "Ref" || (kind === "Sub" && attribute === undefined);
  if (takesParameter && name.startsWith("AWS::")) {
    // AWS may add pseudo parameters, so only a near miss is certain.
    const meant = PSEUDO_PARAMETERS.includes(name) ? "" : didYouMean(name, PSEUDO_PARAMETERS);
    return meant ? `${name} is not a pseudo parameter.${meant}` : undefined;
  }
  const sections: unknown[] = kind === "Condition" ? [template.Conditions] : [template.Resources];
  if (takesParameter) sections.push(template.Parameters);
  const declared = sections.filter(isRecord);
  if (declared.some((section) => Object.hasOwn(section, name))) return undefined;

  const noun = kind === "Condition" ? "condition" : takesParameter ? "resource or parameter" : "resource";
  const hint =
    didYouMean(name, declared.flatMap(Object.keys)) ||
    (kind === "Sub" ? " To keep it as text, write ${! in place of ${." : "");
  return `${path.at(-1)} in ${path[1]} names ${name}, which is not a ${noun} of this template.${hint}`;
}

function isDependency({ Resources }: Template, { kind, name, path }: NameUse): boolean {
  return path[0] === "Resources" && kind !== "Condition" && kind !== "FindInMap" && !!own(Resources, name);
}

/** Peels off each resource that depends on nothing left. Any walk through the rest runs into a circle. */
function findCycle(dependencies: NameUse[]): NameUse[] {
  const fromOf = (use: NameUse) => String(use.path[1]);
  const dependants = groupBy(dependencies, (use) => use.name);
  const waiting = new Map([...groupBy(dependencies, fromOf)].map(([from, uses]) => [from, new Set(uses)]));
  const free = [...dependants.keys()].filter((name) => !waiting.has(name));
  for (const name of free) {
    for (const use of dependants.get(name) ?? []) {
      const rest = waiting.get(fromOf(use));
      if (rest?.delete(use) && rest.size === 0) free.push(fromOf(use));
    }
  }

  const walked = new Set<NameUse>();
  let [step] = [...waiting.values()].find((uses) => uses.size > 0) ?? [];
  while (step && !walked.has(step)) {
    walked.add(step);
    [step] = waiting.get(step.name) ?? [];
  }
  return step ? [...walked].slice([...walked].indexOf(step)) : [];
}
