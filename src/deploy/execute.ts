import type { ChangeSet } from "../aws/change-set.ts";
import { executeChangeSet } from "../aws/mutations.ts";
import { findStack } from "../aws/stacks.ts";
import { advise } from "../core/finding.ts";
import { easeOff, poll } from "../core/poll.ts";
import { lossesOfChangeSet, unnamedLosses } from "../diagnosis/data-loss.ts";
import type { Template } from "../template/template.ts";
import { conclude } from "./conclude.ts";
import { requireDataLossConsent } from "./consent.ts";
import type { StackReport, StackResult } from "./events.ts";
import { followMarked, type StackContext, whileStackRuns } from "./follow.ts";
import type { ExecutionOptions } from "./options.ts";
import { type Plan, plannedChanges } from "./plan-summary.ts";
import { learnFromOutputs, safeOutputs } from "./secrets.ts";

export async function presentPlan(
  context: StackContext,
  changeSet: ChangeSet,
  isNewStack: boolean,
): Promise<Plan> {
  const plan = {
    isNewStack,
    changes: plannedChanges(changeSet),
    losses: await lossesOfChangeSet(context.aws, changeSet),
  };
  context.emit({ type: "plan", stack: changeSet.stackName, ...plan });
  return plan;
}

export async function guardPlan(context: StackContext, stack: string, plan: Plan, options: ExecutionOptions) {
  const losses = unnamedLosses(plan.losses, options.allowDataLoss ?? []);
  if (losses.length === 0) return;
  const flag = `--allow-data-loss ${plan.losses.map(({ path }) => path).join(" ")}`;
  const keep = "To keep the data, first deploy DeletionPolicy and UpdateReplacePolicy of Retain.";
  await requireDataLossConsent(context, stack, losses, advise(`${keep} To accept the loss, add: ${flag}`));
}

/** Executes a change set, supervises what follows, and throws unless it worked. */
export function executeAndFollow(
  context: StackContext,
  changeSet: ChangeSet,
  options: ExecutionOptions & { token?: string },
): Promise<StackReport> {
  const { cancelAfterFailures, hungGraceMs } = options;
  return whileStackRuns(context, changeSet.stackName, async () => {
    const mark = await executeChangeSet(context.aws, changeSet, options);
    const supervision = { changeSetId: changeSet.id, cancelAfterFailures, hungGraceMs };
    const expectedChanges = plannedChanges(changeSet).filter(({ action }) => action !== "remove").length;
    return conclude(
      context,
      await followMarked(context, changeSet.stackId, mark, { supervision, expectedChanges }),
    );
  });
}

const STATUS_LAG_MS = 10_000;

export function succeeded(
  context: StackContext,
  report: StackReport,
  template?: Template,
): Promise<StackResult> {
  const { aws, masker } = context;
  return whileStackRuns(context, report.stack, async () => {
    // The stack's description can trail its events, and would then still hold the old outputs.
    const pace = {
      clock: aws.clock,
      signal: aws.signal,
      delayMs: easeOff(50, 1_000),
      timeoutMs: STATUS_LAG_MS,
    };
    const stack = await poll(pace, async () => {
      const now = await findStack(aws, report.stackId);
      return now?.status === report.status || (now?.updatedAt ?? "") > report.endedAt ? now : undefined;
    });
    if (stack && template) learnFromOutputs(masker, stack, template);
    return { outcome: "succeeded", ...report, outputs: stack && safeOutputs(stack, template) };
  });
}
