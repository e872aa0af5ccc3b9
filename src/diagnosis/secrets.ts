import { nestedStacksOf } from "../aws/deployed-template.ts";
import type { Context } from "../aws/operation.ts";
import { getTemplateBody, type LiveStack } from "../aws/stacks.ts";
import { isRecord, own } from "../core/data.ts";
import { MASK, type Masker } from "../core/mask.ts";
import { commandWordName } from "../ecs/container-values.ts";
import { resolveStatic, type StaticScope } from "../template/evaluate.ts";
import { parseLiveTemplate } from "../template/parse.ts";
import { listNameUses } from "../template/references.ts";
import { type Json, resourcesOf, type Template } from "../template/template.ts";
import { bearsSecret, isNoEcho, usesSecretParameter } from "./conceal.ts";
import { secretsIn } from "./embedded-secrets.ts";
import { readStackTree } from "./stack-tree.ts";

type Learner = Pick<Context<never>, "aws" | "masker">;

/** Teaches the masker every `NoEcho` value that we can know: those given, and the template's defaults. */
export function learnSecrets(masker: Masker, template: Template, given?: Record<string, string>): void {
  for (const [key, parameter] of Object.entries(template.Parameters ?? {})) {
    if (!isNoEcho(parameter)) continue;
    for (const value of [own(given, key), parameter.Default]) {
      if (value === undefined) continue;
      const parts = parameter.Type.includes("List") ? String(value).split(",") : [];
      for (const secret of [String(value), ...parts]) masker.add(secret);
    }
  }
  learnContainerSecrets(masker, { template, parameters: given ?? {} });
}

/** Names the variables and command words that CloudFormation fills with a secret. ECS shows their values in full. */
export function learnContainerSecrets(masker: Masker, scope: StaticScope): void {
  for (const { Type, Properties } of resourcesOf(scope.template).values()) {
    if (Type !== "AWS::ECS::TaskDefinition") continue;
    for (const [name, source] of secretPlaces(scope, Properties?.ContainerDefinitions))
      masker.addVariableName(name, (value) => secretsIn(value, source, scope));
  }
}

type Place<Key> = [key: Key, source: Json | undefined];

function secretPlaces(scope: StaticScope, value: Json | undefined): Array<Place<string>> {
  if (typeof value !== "object" || value === null) return [];
  const within = Object.values(value).flatMap((inner) => secretPlaces(scope, inner));
  if (!isRecord(value)) return within;
  if (typeof value.Name === "string" && bearsSecret(value.Value, scope)) return [[value.Name, value.Value]];
  const name = resolveStatic(value.Name, scope);
  const container = typeof name === "string" ? name : undefined;
  const words = (["EntryPoint", "Command"] as const).flatMap((property) =>
    secretPositions(scope, value[property]).map(
      ([index, source]): Place<string> => [commandWordName(container, property, index), source],
    ),
  );
  return [...within, ...words];
}

function secretPositions(scope: StaticScope, words: Json | undefined): Array<Place<number>> {
  const arms = isRecord(words) ? words["Fn::If"] : undefined;
  if (Array.isArray(arms)) return arms.flatMap((arm) => secretPositions(scope, arm));
  const present = Array.isArray(words) ? words.filter((word) => resolveStatic(word, scope) !== null) : [];
  return present.flatMap((word, index) => (bearsSecret(word, scope) ? [[index, word]] : []));
}

/** Reads the template of a stack or change set that is not ours, and those nested in it, for their secrets. */
export async function learnLiveSecrets(
  context: Learner,
  stack: LiveStack,
  changeSetId?: string,
): Promise<Template | undefined> {
  const template = await learnOwnSecrets(context, stack, changeSetId);
  if (template && nestedStacksOf(template).length > 0) await learnNestedSecrets(context, stack);
  return template;
}

export async function learnOwnSecrets(
  { aws, masker }: Learner,
  stack: LiveStack,
  changeSetId?: string,
): Promise<Template | undefined> {
  // Being unable to read the template must not keep anyone from watching or cancelling.
  const template = await getTemplateBody(aws, stack.id, { changeSetId })
    .then(parseLiveTemplate)
    .catch(() => undefined);
  if (template) learnSecrets(masker, template);
  if (template && !changeSetId) learnFromOutputs(masker, stack, template);
  return template;
}

/** Gives whether every nested stack could be read. */
async function learnNestedSecrets({ aws, masker }: Learner, root: LiveStack): Promise<boolean> {
  try {
    const [, ...nested] = await readStackTree(aws, root);
    const learning = nested.map(async ({ stack, template }) => {
      const scope = await template();
      learnSecrets(masker, scope.template);
      learnContainerSecrets(masker, scope);
      learnFromOutputs(masker, stack, scope.template, scope.parameters);
    });
    return (await Promise.allSettled(learning)).every(({ status }) => status === "fulfilled");
  } catch {
    return false;
  }
}

/** AWS shows an output in full even when it is a `NoEcho` parameter, whose value we may never have been given. */
export function learnFromOutputs(
  masker: Masker,
  stack: LiveStack,
  template: Template,
  parameters: StaticScope["parameters"] = {},
): void {
  const scope = { template, parameters };
  for (const { key, value } of stack.outputs.filter(({ key }) => revealsSecret(scope, key)))
    secretsIn(value, own(template.Outputs, key)?.Value, scope).forEach(masker.add);
}

/** An output that holds a secret is only named. With a mask in it, it would pass for a value that works. */
export async function safeOutputs(context: Learner, stack: LiveStack, template: Template | undefined) {
  const { masker } = context;
  if (template) learnFromOutputs(masker, stack, template);
  const relayed = template ? relayedOutputs(template) : [];
  const unvetted = relayed.length === 0 || (await learnNestedSecrets(context, stack)) ? [] : relayed;
  const hasSecrets = stack.parameters.some(({ value }) => value === MASK);
  const isSafe = ({ key, value }: LiveStack["outputs"][number]) =>
    !(template ? revealsSecret({ template, parameters: {} }, key) : hasSecrets) &&
    !unvetted.includes(key) &&
    !masker.mask(value).includes(MASK);
  const secretOutputs = stack.outputs.filter((output) => !isSafe(output)).map(({ key }) => key);
  const outputs = Object.fromEntries(stack.outputs.filter(isSafe).map(({ key, value }) => [key, value]));
  return { outputs, ...(secretOutputs.length > 0 && { secretOutputs }) };
}

const revealsSecret = (scope: StaticScope, output: string) =>
  usesSecretParameter(own(scope.template.Outputs, output), scope);

/** The outputs that come from a nested stack, when one is given a secret that it could hand back. */
function relayedOutputs(template: Template): string[] {
  const nested = new Map(nestedStacksOf(template));
  const scope = { template, parameters: {} };
  if (![...nested.values()].some(({ Properties }) => bearsSecret(Properties?.Parameters, scope))) return [];
  return Object.entries(template.Outputs ?? {})
    .filter(([, output]) => listNameUses(output, ["", ""]).some(({ name }) => nested.has(name)))
    .map(([key]) => key);
}
