import type { ChangeSetRequest } from "../../aws/change-sets/create-change-set.ts";
import { reviewChangeSet } from "../../aws/change-sets/review-change-set.ts";
import { announceTarget } from "../../aws/identity.ts";
import { isBusy } from "../../aws/stack-status.ts";
import type { LiveStack } from "../../aws/stacks.ts";
import { isUncreated } from "../../aws/stacks.ts";
import type { Finding } from "../../core/finding.ts";
import { learnFromOutputs, learnSecrets } from "../../diagnosis/secrets.ts";
import type { DeployInput } from "../../sources/deploy-input.ts";
import { stageTemplate } from "../../sources/stage-template.ts";
import { isResourceEnabled } from "../../template/evaluate.ts";
import type { StackResult } from "../events.ts";
import type { StackContext } from "../follow/follow.ts";
import { waitUntilSettled } from "../follow/settle.ts";
import { carryOut, unchanged } from "./execute.ts";
import { deleteFailedShell, isFailedShell, rethrowAfterDeletion } from "./failed-shell.ts";
import { requireDeployable } from "./guards.ts";
import { parametersToSend, unknownParameters } from "./parameters.ts";
import { plannedCreation } from "./plan-summary.ts";
import type { DeployPolicy } from "./policy.ts";
import { rethrowForeseen } from "./present-plan.ts";
import { withProtection } from "./protection.ts";
import { tokenWithReceipt } from "./receipt.ts";
import { requireReleasesRunning } from "./releases.ts";
import { withShallowFallback } from "./shallow-plan.ts";
import { hasCurrentSsmValues, type Survey, surveyStack } from "./survey.ts";
import { changesNothing, type Deployed, isSameButForSsm } from "./unchanged.ts";

/** Takes one stack from whatever state it is in to `input`. `survey` is a reading that was taken just now. */
export async function deployStack(
  context: StackContext,
  input: DeployInput,
  policy: DeployPolicy,
  survey?: Survey,
): Promise<StackResult> {
  const { stackName, terminationProtection: isWanted } = input;
  learnSecrets(context.masker, input.template, input.parameters);
  for (const nested of input.nestedTemplates?.values() ?? []) learnSecrets(context.masker, nested);
  for (const finding of unknownParameters(input))
    context.emit({ type: "notice", stack: stackName, ...finding });

  const settled = await settle(context, input, policy, survey ?? (await surveyStack(context.aws, input)));
  // A repair answers for its own targets only.
  const suspects = policy.repair ? undefined : settled.suspects;
  const deploy = async () =>
    requireReleasesRunning(context, await applyTemplate(context, input, policy, settled), suspects, policy);
  if (isWanted === undefined || isWanted === (settled.stack?.isProtected ?? false)) return deploy();
  return withProtection(context, { stack: stackName, isWanted }, policy, deploy);
}

async function applyTemplate(
  context: StackContext,
  input: DeployInput,
  policy: DeployPolicy,
  survey: Survey,
): Promise<StackResult> {
  const { stack } = survey;
  const deployed = stack && { ...survey, stack };
  const maySkip = deployed && !policy.revertDrift && !input.forceUpload && isSameButForSsm(input, deployed);
  if (maySkip && (await hasCurrentSsmValues(context.aws, input, survey)))
    return unchanged(context, deployed.stack, input.template);

  const request = await requestFor(context, input, policy, stack);
  if (!stack || !isFailedShell(stack)) return throughChangeSet(context, input, policy, request, deployed);
  if (policy.goal === "plan") return planCreation(context, input);
  await deleteFailedShell(context, stack);
  return throughChangeSet(context, input, policy, request).catch(rethrowAfterDeletion);
}

function throughChangeSet(
  context: StackContext,
  input: DeployInput,
  policy: DeployPolicy,
  request: Omit<ChangeSetRequest, "basis">,
  deployed?: Deployed,
): Promise<StackResult> {
  const basis = deployed?.stack;
  const known = {
    ...deployed,
    template: input.template,
    nestedTemplates: input.nestedTemplates,
    settings: request,
  };
  const token = tokenWithReceipt(input.body);
  const review = (isShallow: boolean) =>
    reviewChangeSet(
      context.aws,
      { ...request, basis, isShallow, name: policy.repair?.token, revertsDrift: policy.revertDrift },
      async (changeSet, keep) =>
        basis && changesNothing(changeSet, input, deployed)
          ? unchanged(context, basis, input.template)
          : carryOut(context, changeSet, keep, known, { ...policy, token }),
    );
  // A create plans no nested stack anyway, and a repair has journaled the name of its one change set.
  const reviewed =
    isUncreated(basis) || policy.repair ? review(false) : withShallowFallback(context, input, policy, review);
  return reviewed.catch((error: unknown) =>
    rethrowForeseen(context, error, { ...input, live: basis }, policy),
  );
}

/** The stack once it is at rest and able to take a change set, with the account named. */
async function settle(context: StackContext, input: DeployInput, policy: DeployPolicy, first: Survey) {
  const { aws } = context;
  const { stack } = first;
  await announceTarget(context, { name: input.stackName, id: stack?.id }, policy.expectAccount);
  if (stack) learnFromOutputs(context.masker, stack, input.template);
  let survey = first;
  if (stack && !stack.rootId && isBusy(stack.status) && policy.goal !== "plan") {
    // The stack is the one that we saw settle, so that a later operation is noticed as one that overtook us.
    const settled = await waitUntilSettled(context, stack);
    survey = { ...(await surveyStack(aws, input)), stack: settled };
  }
  requireDeployable(aws, survey.stack, policy);
  return survey;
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
  const onNotice = (finding: Finding) => emit({ type: "notice", stack: stackName, ...finding });
  const { templateUrl: url } =
    (await input.publish?.(aws, { isForPlan: goal === "plan", onUpload, onNotice })) ?? {};
  const template = url ? { url } : await stageTemplate(aws, input.body, input);
  return { stackName, template, parameters, capabilities, tags, notificationArns, roleArn };
}

function planCreation(
  { emit }: StackContext,
  { stackName, template, parameters = {} }: DeployInput,
): StackResult {
  const isEnabled = (logicalId: string) => isResourceEnabled(logicalId, { template, parameters }) !== false;
  const plan = {
    isNewStack: true,
    settings: [],
    changes: plannedCreation(template, isEnabled),
    losses: [],
    failures: [],
    warnings: [],
  };
  emit({ type: "plan", stack: stackName, ...plan });
  return { outcome: "succeeded", stack: stackName, plan };
}
