import type { Credentials } from "../options.ts";
import type { Aws } from "./connection.ts";

export interface Role {
  arn: string;
  externalId?: string;
  /** More fields of `AssumeRole`, such as session tags. */
  additionalOptions?: object;
}

const RENEW_WITHIN_MS = 5 * 60_000;

/** Credentials for a role, fetched on first use and again before they expire, once for all who share them. */
export function assumedRole(aws: Aws, role: Role): () => Promise<Credentials> {
  let current: Credentials | undefined;
  let renewal: Promise<Credentials> | undefined;
  return async () => {
    if (current?.expiration && current.expiration.getTime() - Date.now() > RENEW_WITHIN_MS) return current;
    renewal ??= assume(aws, role).finally(() => {
      renewal = undefined;
    });
    current = await renewal;
    return current;
  };
}

async function assume(aws: Aws, { arn, externalId, additionalOptions = {} }: Role): Promise<Credentials> {
  const { STSClient, AssumeRoleCommand } = await import("../sdk/sts.ts");
  const { Tags } = additionalOptions as { Tags?: Array<{ Key: string }> };
  const command = new AssumeRoleCommand({
    RoleSessionName: "stackwright",
    TransitiveTagKeys: Tags?.map(({ Key }) => Key),
    ...additionalOptions,
    RoleArn: arn,
    ExternalId: externalId,
  });
  // Tidying up after an interrupt may be the first use of a role.
  const { Credentials: issued } = await (aws.signal.aborted ? aws.forCleanup() : aws)
    .client("sts", STSClient)
    .send(command);
  return {
    accessKeyId: issued?.AccessKeyId ?? "",
    secretAccessKey: issued?.SecretAccessKey ?? "",
    sessionToken: issued?.SessionToken,
    expiration: issued?.Expiration,
  };
}
