import type { ChangeSetRequest } from "../aws/review-change-set.ts";
import type { LiveParameter } from "../aws/stacks.ts";
import { own } from "../core/data.ts";
import { invalid } from "../core/errors.ts";
import type { Finding } from "../core/finding.ts";
import { MASK } from "../core/mask.ts";
import { didYouMean } from "../core/words.ts";
import { isNoEcho } from "../diagnosis/secrets.ts";
import type { DeployInput } from "../sources/deploy-input.ts";

/** A parameter that is not given keeps its live value, which AWS would otherwise reset to the default. */
export function parametersToSend(input: DeployInput, live: LiveParameter[]): ChangeSetRequest["parameters"] {
  const liveKeys = new Set(live.map(({ key }) => key));
  const missing: string[] = [];
  const parameters = Object.entries(input.template.Parameters ?? {}).flatMap(([key, declared]) => {
    const value = own(input.parameters, key);
    if (value === MASK && isNoEcho(declared)) {
      throw invalid(
        "MASKED_PARAMETER",
        `The value for ${key} is the mask that AWS shows in place of a secret.`,
        {
          remedy: "Leave the parameter out to keep its value.",
        },
      );
    }
    if (value !== undefined || liveKeys.has(key)) return [{ key, value }];
    if (declared.Default === undefined) missing.push(key);
    return [];
  });
  if (missing.length === 0) return parameters;
  throw invalid("PARAMETER_MISSING", `No value and no default for: ${missing.join(", ")}.`, {
    remedy: `Add: --parameter-overrides ${missing.map((key) => `${key}=VALUE`).join(" ")}`,
  });
}

/** Scripts share one parameter file among stacks, so a key that the template lacks is no error. */
export function unknownParameters({ template, parameters = {} }: DeployInput): Finding[] {
  const declared = Object.keys(template.Parameters ?? {});
  return Object.keys(parameters)
    .filter((key) => !declared.includes(key))
    .map((key) => ({
      code: "UNKNOWN_PARAMETER",
      message: `The template has no parameter ${key}, so its value is not used.${didYouMean(key, declared)}`,
    }));
}
