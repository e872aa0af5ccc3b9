/** What a stack is told to be. On an update, whatever is left out keeps its value. */
export interface StackSettings {
  parameters?: Record<string, string>;
  /** Replaces the whole set of tags. */
  tags?: Record<string, string>;
  capabilities?: string[];
  roleArn?: string;
  notificationArns?: string[];
}

/** Where a template goes when it is too large to send inline. With a bucket it always goes there. */
export interface UploadSettings {
  s3Bucket?: string;
  s3Prefix?: string;
  kmsKeyId?: string;
  forceUpload?: boolean;
}

export const APPROVAL_LEVELS = ["never", "any-change", "broadening"] as const;
export type ApprovalLevel = (typeof APPROVAL_LEVELS)[number];
