import { homedir } from "node:os";

/** A path as the AWS CLI takes it: `file://` may precede it, even when it is relative, and `~` is home. */
export function filePathOf(argument: string): string {
  return argument.replace(/^file:\/\//, "").replace(/^~(?=$|[/\\])/, homedir);
}
