import type { Context } from "../aws/operation.ts";
import { getTemplateBody, type LiveStack } from "../aws/stacks.ts";
import { own } from "../core/data.ts";
import { MASK, type Masker } from "../core/mask.ts";
import { parseLiveTemplate } from "../template/parse.ts";
import { listNameUses } from "../template/references.ts";
import type { Parameter, Template } from "../template/template.ts";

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
}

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

export function safeOutputs(stack: LiveStack, template: Template | undefined): Record<string, string> {
  const hasSecrets = stack.parameters.some(({ value }) => value === MASK);
  const isSafe = (key: string) => (template ? !revealsSecret(template, key) : !hasSecrets);
  return Object.fromEntries(stack.outputs.map(({ key, value }) => [key, isSafe(key) ? value : MASK]));
}

function revealsSecret(template: Template, output: string): boolean {
  const uses = listNameUses(own(template.Outputs, output), ["Outputs", output]);
  return uses.some(({ kind, name }) => kind !== "Condition" && isNoEcho(own(template.Parameters, name)));
}
