import type { LiveStack } from "../../aws/stacks.ts";
import { refused, type StackwrightError } from "../../core/errors.ts";
import { restoreDamage } from "../../template/damage.ts";

const beyondAscii = (entries: Array<{ key: string; value?: string }>) =>
  entries.filter(({ value = "" }) => /\P{ASCII}/u.test(value)).map(({ key }) => key);

/** The live template to edit, with the text that AWS damaged taken from the user's own where there is one. */
export function undamaged(stack: LiveStack, liveBody: string, ownBody: string | undefined): string {
  // A change set shows damage that is left in a resource. It says nothing of outputs, whose live values do.
  const witnesses = { outputs: beyondAscii(stack.outputs), parameters: beyondAscii(stack.parameters) };
  const { body, doubtfulPaths } = restoreDamage(liveBody, ownBody, witnesses);
  if (doubtfulPaths.length > 0) throw damaged(stack, doubtfulPaths);
  return body;
}

export function damaged({ name }: LiveStack, evidence: string[]): StackwrightError {
  const message = `AWS returns ? for non-ASCII text, so the live template of ${name} may not say what was deployed.`;
  return refused("TEMPLATE_DAMAGED", message, {
    evidence,
    remedy: "Pass your own template with --template-file or --app. It must still have that text.",
  });
}
