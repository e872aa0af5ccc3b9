import { randomBytes } from "node:crypto";
import { queryService } from "../protocols/query.ts";
import type { Caller } from "../service.ts";
import { ServiceError } from "../service-error.ts";
import type { World } from "../world.ts";

const sessionsByAccessKey = () => new Map<string, Caller>();

/** Any key that `AssumeRole` did not issue belongs to the account's administrator. */
export function callerOf(world: World, accessKeyId = ""): Caller {
  return (
    world.account.state(sessionsByAccessKey).get(accessKeyId) ?? {
      arn: `arn:${world.partition}:iam::${world.accountId}:user/simulator`,
      userId: "AIDASIMULATOR",
    }
  );
}

interface AssumeRoleInput {
  RoleArn?: string;
  RoleSessionName?: string;
  DurationSeconds?: string;
}

function assumeRole(input: AssumeRoleInput, world: World, caller: Caller) {
  const { RoleArn = "", RoleSessionName = "", DurationSeconds = "3600" } = input;
  const [, accountId, role] = /^arn:[\w-]+:iam::(\d{12}):role\/(?:.*\/)?([^/]+)$/.exec(RoleArn) ?? [];
  if (!role) throw new ServiceError("ValidationError", `${RoleArn} is invalid`);
  if (accountId !== world.accountId) {
    const message = `User: ${caller.arn} is not authorized to perform: sts:AssumeRole on resource: ${RoleArn}`;
    throw new ServiceError("AccessDenied", message, 403);
  }
  const accessKeyId = `ASIA${randomBytes(8).toString("hex").toUpperCase()}`;
  const arn = `arn:${world.partition}:sts::${accountId}:assumed-role/${role}/${RoleSessionName}`;
  const userId = `AROASIMULATOR:${RoleSessionName}`;
  world.account.state(sessionsByAccessKey).set(accessKeyId, { arn, userId, role });
  return {
    AssumedRoleUser: { Arn: arn, AssumedRoleId: userId },
    Credentials: {
      AccessKeyId: accessKeyId,
      SecretAccessKey: randomBytes(30).toString("base64"),
      SessionToken: randomBytes(60).toString("base64"),
      Expiration: new Date(world.now() + Number(DurationSeconds) * 1000),
    },
  };
}

export const sts = queryService({
  name: "sts",
  version: "2011-06-15",
  actions: {
    AssumeRole: assumeRole,
    GetCallerIdentity: (_input, world, { arn, userId }) => ({
      Account: world.accountId,
      Arn: arn,
      UserId: userId,
    }),
  },
});
