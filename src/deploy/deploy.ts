import { isArn, parseArn } from "../aws/arn.ts";
import { runAwsOperation } from "../aws/operation.ts";
import { failed, invalid } from "../core/errors.ts";
import type { DeployInput } from "../sources/deploy-input.ts";
import { requireSendable } from "../sources/stage-template.ts";
import { readTemplateFile, templateFromBody } from "../sources/template-file.ts";
import { deployChangeSet } from "./deploy-change-set.ts";
import { type DeployPolicy, deployStack } from "./deploy-stack.ts";
import type { StackResult } from "./events.ts";
import type { DeployOptions, PlanOptions } from "./options.ts";

/** Creates or updates a stack through a change set, and follows it and its ECS rollouts to the end. */
export async function deploy(options: DeployOptions): Promise<StackResult> {
  const result = await pursue(options, options.execute === false ? "review" : "execute");
  if (result.outcome !== "unchanged" || !options.failIfUnchanged) return result;
  throw failed("NO_CHANGES", `${result.stack} has no changes to deploy.`);
}

/** Shows what `deploy` would change and lose. It executes nothing and leaves nothing behind. */
export function plan(options: PlanOptions): Promise<StackResult> {
  return pursue(options, "plan");
}

async function pursue(options: DeployOptions, goal: DeployPolicy["goal"]): Promise<StackResult> {
  const { changeSet, stackName, templateFile, templateBody } = options;
  if ([changeSet, templateFile, templateBody].filter((source) => source !== undefined).length !== 1) {
    throw invalid("BAD_USAGE", "Give either --template-file with --stack-name, or --change-set.");
  }
  const policy = { ...options, goal };
  if (changeSet === undefined) {
    const input = readInput(options);
    return runAwsOperation(options, (context) => deployStack(context, input, policy));
  }
  if (!isArn(changeSet) && !stackName)
    throw invalid("BAD_USAGE", "Give the change set's ARN, or add --stack-name.");
  if ([options.parameters, options.tags, options.roleArn, options.notificationArns].some(Boolean)) {
    throw invalid(
      "BAD_USAGE",
      "A change set runs as it was made: parameters, tags, role and topics cannot be given.",
    );
  }
  const region = options.region ?? (parseArn(changeSet).region || undefined);
  const address = { ChangeSetName: changeSet, StackName: stackName };
  return runAwsOperation({ ...options, region }, (context) => deployChangeSet(context, address, policy));
}

function readInput(options: DeployOptions): DeployInput {
  const { stackName, templateFile, templateBody = "" } = options;
  if (!stackName) throw invalid("BAD_USAGE", "Name the stack with --stack-name.");
  if (!isArn(stackName) && !/^[A-Za-z][A-Za-z0-9-]{0,127}$/.test(stackName)) {
    const rule = "a letter, then up to 127 letters, digits and hyphens";
    throw invalid("BAD_STACK_NAME", `${JSON.stringify(stackName)} is not a stack name, which is ${rule}.`);
  }
  const { body, template } =
    templateFile === undefined ? templateFromBody(templateBody) : readTemplateFile(templateFile);
  requireSendable(body, options);
  return { ...options, stackName, body, template };
}
