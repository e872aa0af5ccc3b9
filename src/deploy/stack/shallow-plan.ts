import { StackwrightError } from "../../core/errors.ts";
import type { DeployInput } from "../../sources/deploy-input.ts";
import { nestedStacksOf } from "../../sources/nested.ts";
import type { StackContext } from "../follow/follow.ts";

/** AWS plans nested stacks with placeholders for imports and outputs, and these are the ways it trips on them. */
const PLACEHOLDER_FAULT = /\{\{IntrinsicFunction|Fn::Select\s+cannot select|TemplateURL must be/;

/**
 * Some sound templates deploy only when AWS is not asked to plan their nested stacks. Those are planned again
 * without, and the data-loss guard then counts all the data inside as at risk.
 */
export async function withShallowFallback<T>(
  { emit }: StackContext,
  { stackName, template }: DeployInput,
  review: (isShallow: boolean) => Promise<T>,
): Promise<T> {
  try {
    return await review(false);
  } catch (error) {
    const evidence = reasonsOf(error).filter((reason) => PLACEHOLDER_FAULT.test(reason));
    if (evidence.length === 0 || nestedStacksOf(template).length === 0) throw error;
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
