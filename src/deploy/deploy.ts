import { isArn, parseArn } from "../aws/arn.ts";
import { runAwsOperation } from "../aws/operation.ts";
import { failed, invalid } from "../core/errors.ts";
import { requireKnownChecks } from "../diagnosis/plan/foresee.ts";
import { readTemplateInput } from "../sources/template-input.ts";
import type { StackResult } from "./events.ts";
import type { DeployOptions, PlanOptions } from "./options.ts";
import { outputsWriter } from "./outputs-file.ts";
import { deployChangeSet } from "./stack/deploy-change-set.ts";
import { deployStack } from "./stack/deploy-stack.ts";
import type { DeployPolicy } from "./stack/policy.ts";
import { revertDrift } from "./stack/revert-drift.ts";

/** Creates or updates a stack through a change set, and follows it and its ECS rollouts to the end. */
export async function deploy(options: DeployOptions): Promise<StackResult> {
  const isForReview = options.execute === false;
  const writeOutputs = outputsWriter(isForReview ? undefined : options.outputsFile, options.onEvent);
  const result = await pursue(options, isForReview ? "review" : "execute");
  writeOutputs([result]);
  if (result.outcome !== "unchanged" || !options.failIfUnchanged) return result;
  throw failed("NO_CHANGES", `${result.stack} has no changes to deploy.`);
}

/** Shows what `deploy` would change and lose. It executes nothing and leaves nothing behind. */
export function plan(options: PlanOptions): Promise<StackResult> {
  return pursue(options, "plan");
}

async function pursue(options: DeployOptions, goal: DeployPolicy["goal"]): Promise<StackResult> {
  const { changeSet, stackName, templateFile, templateBody } = options;
  const sources = [changeSet, templateFile, templateBody].filter((source) => source !== undefined);
  const hasSettings = [options.parameters, options.tags, options.roleArn, options.notificationArns].some(
    Boolean,
  );
  const policy = { ...options, goal };
  requireKnownChecks(options.skipCheck ?? []);
  if (options.revertDrift && sources.length === 0 && stackName) {
    if (hasSettings)
      throw invalid(
        "BAD_USAGE",
        "With --revert-drift, parameters, tags, a role and topics need --template-file.",
      );
    return runAwsOperation(options, (context) => revertDrift(context, stackName, policy));
  }
  if (sources.length !== 1) {
    throw invalid("BAD_USAGE", "Give either --template-file with --stack-name, or --change-set.");
  }
  if (changeSet === undefined) {
    return runAwsOperation(options, async (context) =>
      deployStack(context, await readTemplateInput(context.aws, options), policy),
    );
  }
  if (!isArn(changeSet) && !stackName)
    throw invalid("BAD_USAGE", "Give the change set's ARN, or add --stack-name.");
  if (hasSettings || options.revertDrift) {
    throw invalid(
      "BAD_USAGE",
      "A change set runs as it was made: parameters, tags, role, topics and --revert-drift cannot be given.",
    );
  }
  const region = options.region ?? (parseArn(changeSet).region || undefined);
  const address = { ChangeSetName: changeSet, StackName: stackName };
  return runAwsOperation({ ...options, region }, (context) => deployChangeSet(context, address, policy));
}
