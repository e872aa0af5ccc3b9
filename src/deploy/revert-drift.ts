import { announceTarget } from "../aws/identity.ts";
import { reviewChangeSet } from "../aws/review-change-set.ts";
import { requireStack } from "../aws/stacks.ts";
import { learnLiveSecrets } from "../diagnosis/secrets.ts";
import type { DeployPolicy } from "./deploy-stack.ts";
import type { StackResult } from "./events.ts";
import { carryOut } from "./execute.ts";
import type { StackContext } from "./follow.ts";
import { requireRoot, requireUpdatable } from "./prepare-stack.ts";

/** Puts back what was changed by hand, under the template that AWS holds, whose text never passes through us. */
export async function revertDrift(
  context: StackContext,
  stackName: string,
  policy: DeployPolicy,
): Promise<StackResult> {
  const { aws } = context;
  const stack = await requireStack(aws, stackName);
  await announceTarget(context, stack, policy.expectAccount);
  requireRoot(stack);
  requireUpdatable(aws, stack);
  const template = await learnLiveSecrets(context, stack);
  const request = {
    stackName: stack.name,
    basis: stack,
    template: "previous",
    parameters: stack.parameters.map(({ key }) => ({ key })),
    capabilities: stack.capabilities,
    revertsDrift: true,
  } as const;
  return reviewChangeSet(aws, request, async (changeSet, keep): Promise<StackResult> => {
    if (changeSet.state === "empty") return { outcome: "unchanged", stack: stack.name, stackId: stack.id };
    return carryOut(context, changeSet, keep, { stack, template }, policy);
  });
}
