import { randomUUID } from "node:crypto";
import {
  type Capability,
  CreateChangeSetCommand,
  DeleteChangeSetCommand,
  DeleteStackCommand,
  ListChangeSetsCommand,
} from "@aws-sdk/client-cloudformation";
import { failed, invalid, refused, type StackwrightError } from "../../core/errors.ts";
import { advise } from "../../core/finding.ts";
import { easeOff, poll } from "../../core/poll.ts";
import { ignoring, isAwsError, wasRejected, wasRetried } from "../aws-errors.ts";
import type { Aws } from "../client/connection.ts";
import { isRejectedStart } from "../explain-error.ts";
import { allItems } from "../paging.ts";
import { IN_REVIEW } from "../stack-status.ts";
import { findStack, type LiveStack } from "../stacks.ts";
import { allChanges, type ChangeSet } from "./change-set.ts";
import { type ChangeSetAddress, describeChangeSet, validationProblems } from "./describe-change-set.ts";

export interface ChangeSetRequest {
  stackName: string;
  /** The stack as it was when the request was worked out. If it has moved on since, the request is refused. */
  basis: LiveStack | undefined;
  /** Unique. Give one when it must be journaled before it exists. */
  name?: string;
  template: { body: string } | { url: string } | "previous";
  /** Compares with the real resources too, so it can touch any that drifted. Never for a targeted repair. */
  revertsDrift?: boolean;
  /** Leaves what happens inside nested stacks unplanned. */
  isShallow?: boolean;
  /** A parameter with no value keeps the one that it has. */
  parameters: Array<{ key: string; value?: string }>;
  capabilities: string[];
  /** Each of these is kept when left out. An empty one clears it. */
  tags?: Record<string, string>;
  notificationArns?: string[];
  roleArn?: string;
  imports?: Array<{ logicalId: string; resourceType: string; identifier: Record<string, string> }>;
}

/** Names a change set, or marks the events of one operation. */
export const newToken = () => `stackwright-${randomUUID()}`;

export const isUncreated = (stack: LiveStack | undefined) =>
  stack === undefined || stack.status === IN_REVIEW;

/**
 * Creates a change set and hands it to `review` once it is `ready` or `empty`. However that ends, the change
 * set is deleted unless `review` calls `keep`, as it must before executing it.
 */
export async function reviewChangeSet<T>(
  aws: Aws,
  request: ChangeSetRequest,
  review: (changeSet: ChangeSet, keep: () => void) => Promise<T>,
): Promise<T> {
  let address: ChangeSetAddress = {
    ChangeSetName: request.name ?? newToken(),
    StackName: request.basis?.id ?? request.stackName,
  };
  let needsDiscarding = true;
  try {
    address = await create(aws, request, address).catch((error: unknown) => {
      needsDiscarding = !wasRejected(error);
      throw explainRejection(aws, error, request.stackName);
    });
    const [changeSet] = await Promise.all([
      describeChangeSet(aws, address),
      requireSameStack(aws, request.basis),
    ]);
    await requireUsable(aws, changeSet);
    return await review(changeSet, () => {
      needsDiscarding = false;
    });
  } catch (error) {
    if (isRejectedStart(error)) needsDiscarding = true;
    throw isAwsError(error, "ChangeSetNotFoundException") ? overtaken(aws, request.stackName) : error;
  } finally {
    // What went wrong matters more than a change set that could not be tidied away.
    if (needsDiscarding) await discard(aws.forCleanup(), address, request).catch(() => {});
  }
}

export function overtaken(aws: Aws, stackName: string): StackwrightError {
  return refused(
    "OVERTAKEN",
    `Another operation reached ${stackName} first. Going on could undo it, so nothing was executed.`,
    advise(
      "See what it did. If yours is still the newer change, run it again.",
      aws.command("watch", stackName),
    ),
  );
}

/** AWS guards a change set only from its creation on. This covers the time between our reading and that. */
export async function requireSameStack(aws: Aws, basis: LiveStack | undefined): Promise<void> {
  if (!basis || isUncreated(basis)) return;
  const now = await findStack(aws, basis.id);
  if (now?.updatedAt !== basis.updatedAt || now.status !== basis.status) throw overtaken(aws, basis.name);
}

export async function requireUsable(aws: Aws, changeSet: ChangeSet): Promise<void> {
  if (changeSet.state === "obsolete" || changeSet.state === "executed")
    throw overtaken(aws, changeSet.stackName);
  if (changeSet.state !== "failed") return;
  const problems = await validationProblems(aws, changeSet).catch(() => []);
  const nested = allChanges(changeSet).filter((change) => change.nested?.state === "failed");
  throw failed(
    "CHANGE_SET_FAILED",
    `CloudFormation could not plan ${changeSet.stackName}: ${changeSet.reason}`,
    {
      evidence: [
        ...problems.map(({ logicalId, reason }) => `${logicalId}: ${reason}`),
        ...nested.map((change) => `${change.path}: ${change.nested?.reason}`),
      ],
      remedy: "Nothing was changed.",
      details: { problems },
    },
  );
}

/** Gives whether there was one to delete. AWS refuses while it is still working the change set out. */
export async function deleteChangeSet(aws: Aws, address: ChangeSetAddress): Promise<boolean> {
  const isUnfinished = (error: unknown) =>
    isAwsError(error, "InvalidChangeSetStatusException") && !error.message.includes("EXECUTE_");
  const deleted = await poll({ clock: aws.clock, signal: aws.signal, delayMs: easeOff(100, 1_000) }, () =>
    aws.cloudFormation.send(new DeleteChangeSetCommand(address)).catch(ignoring(isUnfinished)),
  ).catch(ignoring((error) => isAwsError(error, "ChangeSetNotFoundException")));
  return deleted !== undefined;
}

async function create(
  aws: Aws,
  request: ChangeSetRequest,
  address: ChangeSetAddress,
): Promise<ChangeSetAddress> {
  const { template, tags, imports } = request;
  const type = imports ? "IMPORT" : isUncreated(request.basis) ? "CREATE" : "UPDATE";
  const command = new CreateChangeSetCommand({
    ChangeSetName: address.ChangeSetName,
    StackName: request.stackName,
    ClientToken: address.ChangeSetName,
    ChangeSetType: type,
    ...templateFields(template),
    DeploymentMode: request.revertsDrift && type === "UPDATE" ? "REVERT_DRIFT" : undefined,
    Parameters: request.parameters.map(({ key, value }) =>
      value === undefined
        ? { ParameterKey: key, UsePreviousValue: true }
        : { ParameterKey: key, ParameterValue: value },
    ),
    Capabilities: request.capabilities as Capability[],
    Tags: tags && Object.entries(tags).map(([Key, Value]) => ({ Key, Value })),
    NotificationARNs: request.notificationArns,
    RoleARN: request.roleArn,
    IncludeNestedStacks: type === "UPDATE" && !request.isShallow,
    // Express mode reports resources complete before they are ready, or gone.
    DeploymentConfig: { Mode: "STANDARD" },
    ResourcesToImport: imports?.map(({ logicalId, resourceType, identifier }) => ({
      LogicalResourceId: logicalId,
      ResourceType: resourceType,
      ResourceIdentifier: identifier,
    })),
  });
  try {
    const { Id = address.ChangeSetName, StackId } = await aws.cloudFormation.send(command);
    return { ChangeSetName: Id, StackName: StackId };
  } catch (error) {
    if (wasRetried(error) && isAwsError(error, "AlreadyExistsException")) return address;
    throw error;
  }
}

function templateFields(template: ChangeSetRequest["template"]) {
  if (template === "previous") return { UsePreviousTemplate: true };
  return "url" in template ? { TemplateURL: template.url } : { TemplateBody: template.body };
}

function explainRejection(aws: Aws, error: unknown, stackName: string): unknown {
  if (isAwsError(error, "InsufficientCapabilitiesException")) {
    const needed = error.message.match(/CAPABILITY_\w+/g)?.join(" ") ?? "CAPABILITY_NAMED_IAM";
    return invalid("CAPABILITIES_NEEDED", `The template needs ${needed}.`, {
      remedy: `Review its IAM resources and macros, then add: --capabilities ${needed}`,
    });
  }
  if (!isAwsError(error, "ValidationError")) return error;
  if (/state and can not be updated|already exists and cannot be created/.test(error.message)) {
    return overtaken(aws, stackName);
  }
  return invalid("TEMPLATE_REJECTED", `CloudFormation rejected ${stackName}: ${error.message}`);
}

async function discard(aws: Aws, address: ChangeSetAddress, request: ChangeSetRequest): Promise<void> {
  await deleteChangeSet(aws, address);
  if (request.basis) return;
  // Our change set made the stack's empty shell, which goes too unless someone else has begun to use it.
  const StackName = address.StackName ?? request.stackName;
  const others = await allItems(
    (NextToken) => aws.cloudFormation.send(new ListChangeSetsCommand({ StackName, NextToken })),
    (page) => page.Summaries,
  );
  const shell = others.length === 0 ? await findStack(aws, StackName) : undefined;
  if (shell?.status !== IN_REVIEW) return;
  await aws.cloudFormation.send(new DeleteStackCommand({ StackName: shell.id }));
  // Until it is gone, the next plan or repair would find a busy stack.
  await poll({ clock: aws.clock, signal: aws.signal, delayMs: easeOff(20, 500) }, async () => {
    const status = (await findStack(aws, shell.id))?.status;
    return status === IN_REVIEW || status === "DELETE_IN_PROGRESS" ? undefined : true;
  });
}
