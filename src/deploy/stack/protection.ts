import { UpdateTerminationProtectionCommand } from "@aws-sdk/client-cloudformation";
import type { StackResult } from "../events.ts";
import type { StackContext } from "../follow/follow.ts";
import { requireApproval } from "./approval.ts";
import type { DeployPolicy } from "./policy.ts";

/** Termination protection is no part of a change set, so it is set after one, or in place of one. */
export async function changeProtection(
  context: StackContext,
  result: StackResult,
  isWanted: boolean,
  policy: DeployPolicy,
): Promise<StackResult> {
  const { aws, emit } = context;
  const { stack, stackId, outcome, changeSetId } = result;
  const name = policy.nameInApp ?? stack;
  function announce(tense: string, remedy?: string): void {
    const message = `Termination protection of ${name} ${tense} ${isWanted ? "on" : "off"}, as the app says.`;
    emit({ type: "notice", stack, code: "PROTECTION_CHANGED", message, remedy });
  }
  if (policy.goal !== "execute") {
    announce(
      "would be turned",
      changeSetId && "The change set does not do that. Deploy the app again after it.",
    );
    return result;
  }
  // With no plan, nobody has been asked yet.
  if (outcome === "unchanged" && policy.requireApproval === "any-change") {
    announce("would be turned");
    await requireApproval(context, name, { changes: [] }, {}, policy.requireApproval);
  }
  await aws.cloudFormation.send(
    new UpdateTerminationProtectionCommand({
      StackName: stackId ?? stack,
      EnableTerminationProtection: isWanted,
    }),
  );
  announce("is now");
  return { ...result, outcome: "succeeded" };
}
