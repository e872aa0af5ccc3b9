import { ignoring, isAccessDenied, isMissingStack } from "../aws/aws-errors.ts";
import { announceTarget } from "../aws/identity.ts";
import { type ChangeSetRequest, isUncreated, reviewChangeSet } from "../aws/review-change-set.ts";
import { isBusy } from "../aws/stack-status.ts";
import { findStack, getTemplateBody, type LiveStack } from "../aws/stacks.ts";
import { learnFromOutputs, learnSecrets, safeOutputs } from "../diagnosis/secrets.ts";
import type { DeployInput } from "../sources/deploy-input.ts";
import { stageTemplate } from "../sources/stage-template.ts";
import { isResourceEnabled } from "../template/evaluate.ts";
import type { StackResult } from "./events.ts";
import { carryOut } from "./execute.ts";
import type { StackContext } from "./follow.ts";
import type { ExecutionOptions } from "./options.ts";
import { parametersToSend, unknownParameters } from "./parameters.ts";
import { plannedCreation } from "./plan-summary.ts";
import { deleteFailedShell, isFailedShell, requireRoot, requireUpdatable } from "./prepare-stack.ts";
import { rethrowForeseen } from "./present-plan.ts";
import { waitUntilSettled } from "./settle.ts";
import { changesNothing, type Deployed, isProvenUnchanged } from "./unchanged.ts";

export interface DeployPolicy extends ExecutionOptions {
  /** How far to go: show the plan, also leave its change set for review, or also execute it. */
  goal: "plan" | "review" | "execute";
  expectAccount?: string;
  revertDrift?: boolean;
  /** Where the template came from, for the repairs that a refusal names. */
  templateFile?: string;
  app?: string;
  parameters?: Record<string, string>;
  capabilities?: string[];
}

/** Takes one stack from whatever state it is in to `input`. */
export async function deployStack(
  context: StackContext,
  input: DeployInput,
  policy: DeployPolicy,
): Promise<StackResult> {
  const { aws, masker, emit } = context;
  const { stackName, template } = input;
  learnSecrets(masker, template, input.parameters);
  for (const finding of unknownParameters(input)) emit({ type: "notice", stack: stackName, ...finding });

  let deployed = await readSettled(context, input, policy);
  if (deployed && !policy.revertDrift && isProvenUnchanged(input, deployed))
    return unchanged(deployed.stack, input);

  const request = await requestFor(context, input, policy, deployed?.stack);
  if (deployed && isFailedShell(deployed.stack)) {
    if (policy.goal === "plan") return planCreation(context, input);
    await deleteFailedShell(context, deployed.stack);
    deployed = undefined;
  }

  const basis = deployed?.stack;
  return reviewChangeSet(
    aws,
    { ...request, basis, revertsDrift: policy.revertDrift },
    async (changeSet, keep) => {
      if (basis && changesNothing(changeSet, input, deployed)) return unchanged(basis, input);
      return carryOut(context, changeSet, keep, { ...deployed, template }, policy);
    },
  ).catch((error: unknown) => rethrowForeseen(context, error, { ...input, live: basis }, policy));
}

/** The stack once it is at rest and able to take a change set, with the account named. */
async function readSettled(context: StackContext, input: DeployInput, policy: DeployPolicy) {
  const { aws } = context;
  const name = input.stackName;
  const readBody = () =>
    getTemplateBody(aws, name, { stage: "Original" }).catch(
      ignoring((error) => isMissingStack(error) || isAccessDenied(error)),
    );
  let [stack, body] = await Promise.all([findStack(aws, name), readBody()]);
  await announceTarget(context, { name, id: stack?.id }, policy.expectAccount);
  requireRoot(stack);
  if (stack) learnFromOutputs(context.masker, stack, input.template);
  if (stack && isBusy(stack.status) && policy.goal !== "plan") {
    stack = await waitUntilSettled(context, stack);
    body = await readBody();
  }
  requireUpdatable(aws, stack);
  return stack && ({ stack, body } satisfies Deployed);
}

async function requestFor(
  { aws, emit }: StackContext,
  input: DeployInput,
  { goal }: DeployPolicy,
  stack?: LiveStack,
): Promise<Omit<ChangeSetRequest, "basis">> {
  const { stackName, tags, notificationArns, roleArn } = input;
  const live = isUncreated(stack) || isFailedShell(stack) ? undefined : stack;
  const parameters = parametersToSend(input, live?.parameters ?? []);
  const capabilities = input.capabilities ?? live?.capabilities ?? [];
  const onUpload = (what: string) => emit({ type: "publishing", stack: stackName, what });
  const { templateUrl: url } = (await input.publish?.(aws, { isForPlan: goal === "plan", onUpload })) ?? {};
  const template = url ? { url } : await stageTemplate(aws, input.body, input);
  return { stackName, template, parameters, capabilities, tags, notificationArns, roleArn };
}

function unchanged(stack: LiveStack, { template }: DeployInput): StackResult {
  const { name, id, status } = stack;
  return { outcome: "unchanged", stack: name, stackId: id, status, outputs: safeOutputs(stack, template) };
}

function planCreation(
  { emit }: StackContext,
  { stackName, template, parameters = {} }: DeployInput,
): StackResult {
  const isEnabled = (logicalId: string) => isResourceEnabled(logicalId, { template, parameters }) !== false;
  const plan = {
    isNewStack: true,
    changes: plannedCreation(template, isEnabled),
    losses: [],
    failures: [],
    warnings: [],
  };
  emit({ type: "plan", stack: stackName, ...plan });
  return { outcome: "succeeded", stack: stackName, plan };
}
