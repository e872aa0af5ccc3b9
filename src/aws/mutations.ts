import { randomUUID } from "node:crypto";
import {
  CancelUpdateStackCommand,
  DeleteStackCommand,
  ExecuteChangeSetCommand,
} from "@aws-sdk/client-cloudformation";
import { isAwsError, wasRetried } from "./aws-errors.ts";
import type { ChangeSet } from "./change-sets/change-set.ts";
import type { Aws } from "./client/connection.ts";
import { markNewestEvent, type OperationMark } from "./events/find-operation.ts";
import { overtaken } from "./overtaken.ts";

// Each mutation carries a token, so a retry after a lost answer is recognised and never starts a second operation.

/** Names a change set, or marks the events of one operation. */
export const newToken = () => `stackwright-${randomUUID()}`;

const isRepeat = (error: unknown) => isAwsError(error, "TokenAlreadyExistsException");

export interface ExecuteOptions {
  token?: string;
  disableRollback?: boolean;
  retainExceptOnCreate?: boolean;
}

export async function executeChangeSet(
  aws: Aws,
  changeSet: ChangeSet,
  { token = newToken(), disableRollback, retainExceptOnCreate }: ExecuteOptions = {},
): Promise<OperationMark> {
  const command = new ExecuteChangeSetCommand({
    ChangeSetName: changeSet.id,
    StackName: changeSet.stackName,
    ClientRequestToken: token,
    DisableRollback: disableRollback || undefined,
    RetainExceptOnCreate: retainExceptOnCreate || undefined,
  });
  try {
    await aws.cloudFormation.send(command);
  } catch (error) {
    const isSpent =
      isAwsError(error, "InvalidChangeSetStatusException") ||
      isAwsError(error, "ChangeSetNotFoundException") ||
      isAwsError(error, "ValidationError", "_IN_PROGRESS");
    if (!isSpent && !isRepeat(error)) throw error;
    // After a retry, our own first try may have spent it. The events will show whose operation runs.
    if (isSpent && !wasRetried(error)) throw overtaken(aws, changeSet.stackName);
  }
  return { token, notBefore: changeSet.createdAt };
}

/** Starts an operation that has no change set. `send` must pass the token on as `ClientRequestToken`. */
export async function startOperation(
  aws: Aws,
  { stackId, firstStatus, token = newToken() }: { stackId: string; firstStatus: string; token?: string },
  send: (token: string) => Promise<unknown>,
): Promise<OperationMark> {
  const mark = await markNewestEvent(aws, stackId);
  try {
    await send(token);
  } catch (error) {
    if (!isRepeat(error) && !(wasRetried(error) && isAwsError(error, "ValidationError", "_IN_PROGRESS")))
      throw error;
  }
  return { ...mark, firstStatus, token };
}

export function deleteStack(aws: Aws, stackId: string, roleArn?: string): Promise<OperationMark> {
  return startOperation(aws, { stackId, firstStatus: "DELETE_IN_PROGRESS" }, (ClientRequestToken) =>
    aws.cloudFormation.send(
      new DeleteStackCommand({ StackName: stackId, RoleARN: roleArn, ClientRequestToken }),
    ),
  );
}

/** Cancels whichever update is running, so check whose it is first. Gives false when the stack had moved on. */
export async function cancelUpdate(aws: Aws, stackId: string): Promise<boolean> {
  try {
    await aws.canceller.cloudFormation.send(
      new CancelUpdateStackCommand({ StackName: stackId, ClientRequestToken: newToken() }),
    );
    return true;
  } catch (error) {
    if (!isRepeat(error) && !isAwsError(error, "ValidationError")) throw error;
    return isRepeat(error) || wasRetried(error);
  }
}
