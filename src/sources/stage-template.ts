import { createHash } from "node:crypto";
import type { Aws } from "../aws/connection.ts";
import { invalid } from "../core/errors.ts";
import type { UploadSettings } from "./deploy-input.ts";

export const INLINE_LIMIT_BYTES = 51_200;
const UPLOAD_LIMIT_BYTES = 1_048_576;

export function requireSendable(body: string, { s3Bucket }: UploadSettings): void {
  const bytes = Buffer.byteLength(body);
  if (bytes > UPLOAD_LIMIT_BYTES) {
    throw invalid(
      "TEMPLATE_TOO_LARGE",
      `The template has ${bytes} bytes, and CloudFormation takes 1 MB at most.`,
      {
        remedy: "Move some of its resources into a nested stack.",
      },
    );
  }
  if (bytes > INLINE_LIMIT_BYTES && !s3Bucket) {
    const message = `The template has ${bytes} bytes, and more than ${INLINE_LIMIT_BYTES} must go through S3.`;
    throw invalid("BUCKET_NEEDED", message, { remedy: "Name a bucket with --s3-bucket." });
  }
}

/** Puts a template where CloudFormation can read it: in the request itself, or in S3 under its content's hash. */
export async function stageTemplate(
  aws: Aws,
  body: string,
  settings: UploadSettings,
): Promise<{ body: string } | { url: string }> {
  requireSendable(body, settings);
  const { s3Bucket: bucket, s3Prefix, kmsKeyId, forceUpload: force } = settings;
  if (!bucket) return { body };
  const { objectUrl, uploadOnce } = await import("../aws/s3.ts");
  const name = `${createHash("sha256").update(body).digest("hex")}.template`;
  const key = s3Prefix ? `${s3Prefix.replace(/\/$/, "")}/${name}` : name;
  await uploadOnce(aws, { bucket, key, body, kmsKeyId, force });
  return { url: objectUrl(aws, bucket, key) };
}
