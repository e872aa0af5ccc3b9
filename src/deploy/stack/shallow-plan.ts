import { nestedStacksOf } from "../../aws/deployed-template.ts";
import { StackwrightError } from "../../core/errors.ts";
import type { Template } from "../../template/template.ts";
import type { StackContext } from "../follow/follow.ts";
import type { DeployPolicy } from "./policy.ts";

/** AWS plans nested stacks with placeholders for imports and outputs, and these are the ways it trips on them. */
const PLACEHOLDER_FAULT =
  /\{\{IntrinsicFunction|Fn::Select\s+cannot select|TemplateURL must be|Each value of parameter/;
/** The CDK CLI never asks a drift-aware change set to plan nested stacks, so AWS may turn that down. */
const NESTING_REFUSED =
  /IncludeNestedStacks|nested.*(drift|deployment ?mode)|(drift|deployment ?mode).*nested/i;

/**
 * Some sound templates deploy only when AWS is not asked to plan their nested stacks. Those are planned again
 * without, and the data-loss guard then counts all the data inside as at risk.
 */
export async function withShallowFallback<T>(
  { emit }: StackContext,
  { stackName, template }: { stackName: string; template?: Template },
  { revertDrift }: DeployPolicy,
  review: (isShallow: boolean) => Promise<T>,
): Promise<T> {
  const isFlat = template !== undefined && nestedStacksOf(template).length === 0;
  if (revertDrift && isFlat) return review(true);
  try {
    return await review(false);
  } catch (error) {
    const evidence = reasonsOf(error).filter(
      (reason) => PLACEHOLDER_FAULT.test(reason) || (revertDrift && NESTING_REFUSED.test(reason)),
    );
    if (evidence.length === 0 || isFlat) throw error;
    const message = `CloudFormation cannot plan the nested stacks of ${stackName}, so their changes are not shown.`;
    emit({ type: "notice", stack: stackName, code: "NESTED_NOT_PLANNED", message, evidence });
    return review(true);
  }
}

function reasonsOf(error: unknown): string[] {
  if (!(error instanceof StackwrightError)) return [];
  const isOfPlanning = error.code === "CHANGE_SET_FAILED" || error.code === "TEMPLATE_REJECTED";
  return isOfPlanning ? [error.message, ...(error.evidence ?? [])] : [];
}
