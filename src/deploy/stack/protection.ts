import { UpdateTerminationProtectionCommand } from "@aws-sdk/client-cloudformation";
import type { StackResult } from "../events.ts";
import type { StackContext } from "../follow/follow.ts";

/** Termination protection is no part of a change set, so it is set after one, or in place of one. */
export async function changeProtection(
  { aws, emit }: StackContext,
  result: StackResult,
  { isWanted, isExecuting }: { isWanted: boolean; isExecuting: boolean },
): Promise<StackResult> {
  const { stack, stackId } = result;
  if (isExecuting) {
    await aws.cloudFormation.send(
      new UpdateTerminationProtectionCommand({
        StackName: stackId ?? stack,
        EnableTerminationProtection: isWanted,
      }),
    );
  }
  const turn = `${isExecuting ? "is now" : "would be turned"} ${isWanted ? "on" : "off"}`;
  const message = `Termination protection of ${stack} ${turn}, as the app says.`;
  emit({ type: "notice", stack, code: "PROTECTION_CHANGED", message });
  return isExecuting ? { ...result, outcome: "succeeded" } : result;
}
