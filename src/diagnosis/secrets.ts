import type { Context } from "../aws/operation.ts";
import { getTemplateBody, type LiveStack } from "../aws/stacks.ts";
import { isRecord, own } from "../core/data.ts";
import { MASK, type Masker } from "../core/mask.ts";
import { parseLiveTemplate } from "../template/parse.ts";
import { listNameUses } from "../template/references.ts";
import { type Json, type Parameter, resourcesOf, type Template } from "../template/template.ts";

export const isNoEcho = (parameter: Parameter | undefined) =>
  String(parameter?.NoEcho).toLowerCase() === "true";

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
  for (const { Type, Properties } of resourcesOf(template).values()) {
    if (Type !== "AWS::ECS::TaskDefinition") continue;
    for (const name of secretVariables(template, Properties?.ContainerDefinitions))
      masker.addVariableName(name);
  }
}

/** The containers' variables that CloudFormation fills with a secret. ECS shows their values in full. */
function secretVariables(template: Template, value: Json | undefined): string[] {
  if (typeof value !== "object" || value === null) return [];
  if (!isRecord(value) || typeof value.Name !== "string" || value.Value === undefined)
    return Object.values(value).flatMap((inner) => secretVariables(template, inner));
  return usesNoEcho(template, value.Value) || resolvesSecret(value.Value) ? [value.Name] : [];
}

export const resolvesSecret = (value: Json | undefined) =>
  /\{\{resolve:(secretsmanager|ssm-secure)/.test(JSON.stringify(value ?? null));

/** Reads the template of a stack or change set that is not ours, for the secrets that it declares. */
export async function learnLiveSecrets(
  { aws, masker }: Context<never>,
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

/** AWS shows an output in full even when it is a `NoEcho` parameter, whose value we may never have been given. */
export function learnFromOutputs(masker: Masker, stack: LiveStack, template: Template): void {
  for (const { key, value } of stack.outputs) if (revealsSecret(template, key)) masker.add(value);
}

/** An output that holds a secret is only named. With a mask in it, it would pass for a value that works. */
export function safeOutputs(masker: Masker, stack: LiveStack, template: Template | undefined) {
  if (template) learnFromOutputs(masker, stack, template);
  const hasSecrets = stack.parameters.some(({ value }) => value === MASK);
  const isSafe = ({ key, value }: LiveStack["outputs"][number]) =>
    !(template ? revealsSecret(template, key) : hasSecrets) && !masker.mask(value).includes(MASK);
  const secretOutputs = stack.outputs.filter((output) => !isSafe(output)).map(({ key }) => key);
  const outputs = Object.fromEntries(stack.outputs.filter(isSafe).map(({ key, value }) => [key, value]));
  return { outputs, ...(secretOutputs.length > 0 && { secretOutputs }) };
}

const revealsSecret = (template: Template, output: string) =>
  usesNoEcho(template, own(template.Outputs, output));

function usesNoEcho(template: Template, value: unknown): boolean {
  const uses = listNameUses(value, ["", ""]);
  return uses.some(({ kind, name }) => kind !== "Condition" && isNoEcho(own(template.Parameters, name)));
}
