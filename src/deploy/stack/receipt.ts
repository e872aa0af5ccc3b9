import type { Aws } from "../../aws/client/connection.ts";
import { eventPages } from "../../aws/events/event-pages.ts";
import type { ResourceEvent } from "../../aws/events/resource-event.ts";
import { newToken } from "../../aws/mutations.ts";
import type { LiveStack } from "../../aws/stacks.ts";
import { sha256 } from "../../core/digest.ts";
import type { Template } from "../../template/template.ts";

// GetTemplate hands back `?` for any non-ASCII character, so it cannot vouch for a template that holds either.
// A deploy's token carries its template's hash, and CloudFormation repeats that token on each of its events.

export const needsReceipt = (template: Template) => /[?\u0080-\uffff]/.test(JSON.stringify(template));

export const tokenWithReceipt = (body: string) => `${newToken()}-${sha256(body)}`;

export async function readNewestEvent(aws: Aws, stackName: string): Promise<ResourceEvent | undefined> {
  return (await eventPages(aws, stackName).next()).value?.[0];
}

/** Whether the stack's last operation deployed exactly this text, and succeeded. Events can trail the stack. */
export function isReceiptFor(body: string, stack: LiveStack, newest: ResourceEvent | undefined): boolean {
  return (
    newest?.isStack === true &&
    newest.stackId === stack.id &&
    newest.timestamp >= stack.updatedAt &&
    newest.status === stack.status &&
    /^(CREATE|UPDATE)_COMPLETE$/.test(newest.status) &&
    newest.requestId?.endsWith(`-${sha256(body)}`) === true
  );
}
