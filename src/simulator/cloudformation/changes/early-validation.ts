import { collisionOf, holderOfName } from "../../cloud-control/resources.ts";
import { asObject, isTrue } from "../../cloud-control/values.ts";
import type { World } from "../../world.ts";
import type { Change, ValidationFinding } from "../model.ts";

export const EARLY_VALIDATION_FAILED =
  "The following hook(s)/validation failed: [AWS::EarlyValidation::ResourceExistenceCheck]. To troubleshoot Early Validation errors, use the DescribeEvents API for detailed failure information.";

/** The additions whose pinned name is taken, where the account validates early. */
export function nameConflicts(
  world: World,
  changes: Change[],
  input: { DisableValidation?: string },
): ValidationFinding[] {
  if (!world.scenario.earlyValidation || isTrue(input.DisableValidation)) return [];
  return changes.flatMap(({ action, logicalId, type, after }) => {
    const holder = action === "Add" && holderOfName(world, type, asObject(after?.Properties));
    if (!holder) return [];
    const reason = collisionOf(type, holder.name);
    return { logicalId, type, name: "NAME_CONFLICT_VALIDATION", reason, path: `/Resources/${logicalId}` };
  });
}
