import { parseArn } from "../../aws/arn.ts";
import { INLINE_LIMIT_BYTES, requireSendable } from "../../sources/stage-template.ts";
import { compactBody } from "../../template/write.ts";
import { parseS3Location } from "../journal/journals.ts";
import type { RepairRecord } from "../journal/record.ts";
import type { Session } from "./session.ts";

const fitsInline = (body: string) => Buffer.byteLength(body) <= INLINE_LIMIT_BYTES;

/** A live template can be too large to send back inline as it is, and still fit without its white space. */
export function smallestSendable(body: string): string {
  return fitsInline(body) ? body : compactBody(body);
}

/** Settles before the first change where templates will go: the given bucket, the journal's, or CDK's own. */
export async function chooseUpload(session: Session, bodies: string[]): Promise<RepairRecord["upload"]> {
  const { s3Bucket, s3Prefix, kmsKeyId, journal } = session.options;
  const sendable = bodies.map(smallestSendable);
  const upload = { s3Bucket, s3Prefix, kmsKeyId };
  if (!s3Bucket && !sendable.every(fitsInline)) {
    const beside = parseS3Location(journal);
    upload.s3Bucket = session.given?.stagingBucket ?? beside?.bucket ?? (await stagingBucket(session));
    if (upload.s3Bucket === beside?.bucket) upload.s3Prefix ??= beside?.prefix;
  }
  for (const body of sendable) requireSendable(body, upload);
  return upload;
}

async function stagingBucket({ context: { aws }, found }: Session): Promise<string | undefined> {
  if (!found) return undefined;
  const { account } = parseArn(found.id);
  const version = found.parameters.find(({ key }) => key === "BootstrapVersion")?.value;
  const qualifier = /^\/cdk-bootstrap\/(\w+)\/version$/.exec(version ?? "")?.[1] ?? "hnb659fds";
  const bucket = `cdk-${qualifier}-assets-${account}-${aws.region}`;
  const { isOwnBucket } = await import("./own-bucket.ts");
  return (await isOwnBucket(aws, bucket, account)) ? bucket : undefined;
}
