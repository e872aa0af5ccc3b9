import { HeadBucketCommand } from "@aws-sdk/client-s3";
import type { Aws } from "../../aws/client/connection.ts";
import { s3Of } from "../../aws/s3.ts";

/** Anyone can take a predictable bucket name, so a bucket that we guessed must be proven ours. */
export function isOwnBucket(aws: Aws, Bucket: string, account: string): Promise<boolean> {
  return s3Of(aws)
    .send(new HeadBucketCommand({ Bucket, ExpectedBucketOwner: account }))
    .then(
      () => true,
      () => false,
    );
}
