import type { Context } from "../aws/operation.ts";
import { refused } from "../core/errors.ts";
import type { Advice, Finding } from "../core/finding.ts";
import { plural } from "../core/words.ts";
import { type DataLoss, describeLoss } from "../diagnosis/data-loss.ts";

function dataLossFinding(stack: string, losses: DataLoss[]): Finding {
  return {
    code: "DATA_LOSS",
    message: `This can destroy the data in ${plural(losses.length, "resource")} of ${stack}.`,
    evidence: losses.map(describeLoss),
  };
}

/** Asks the person, and refuses with `advice` when there is nobody to ask. */
export async function requireConsent(
  { ask }: Pick<Context<never>, "ask">,
  {
    finding,
    prompt,
    accepts,
    advice,
  }: { finding: Finding; prompt: string; accepts: string[]; advice: Advice },
): Promise<void> {
  const { code, message, evidence } = finding;
  if (!ask) throw refused(code, `${message} Nothing was changed.`, { evidence, ...advice });
  const answer = await ask({ finding, prompt });
  if (!accepts.includes(answer.trim()))
    throw refused("DECLINED", "That was not a yes. Nothing was changed.", advice);
}

export function requireDataLossConsent(
  context: Context<never>,
  stack: string,
  losses: DataLoss[],
  advice: Advice,
) {
  const prompt = `To accept this, type the stack's name (${stack}):`;
  return requireConsent(context, {
    finding: dataLossFinding(stack, losses),
    prompt,
    accepts: [stack],
    advice,
  });
}
