import type { World } from "../../world.ts";
import { validationError } from "../errors.ts";
import { requireStack } from "../stacks.ts";

export function GetStackPolicy({ StackName }: { StackName?: string }, world: World) {
  return { StackPolicyBody: requireStack(world, StackName, "withId").policy };
}

export function SetStackPolicy(
  { StackName, StackPolicyBody = "" }: { StackName?: string; StackPolicyBody?: string },
  world: World,
) {
  const stack = requireStack(world, StackName, "withId");
  try {
    JSON.parse(StackPolicyBody);
  } catch {
    throw validationError("Error validating stack policy: Invalid stack policy");
  }
  stack.policy = StackPolicyBody;
}
