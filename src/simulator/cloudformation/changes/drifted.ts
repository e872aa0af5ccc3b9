import { own } from "../../../core/data.ts";
import { typeFacts } from "../../../template/type-facts.ts";
import { canBeRead } from "../../cloud-control/readable.ts";
import { findResource } from "../../cloud-control/resources.ts";
import { isSame } from "../../cloud-control/values.ts";
import type { World } from "../../world.ts";
import { NESTED_STACK, type Stack } from "../model.ts";

/** For a drift-aware change set: the properties that were changed by hand and that an update can put back. */
export function driftedProperties(world: World, stack: Stack): Map<string, string[]> {
  const drifted = new Map<string, string[]>();
  for (const [logicalId, { planned, physicalId, properties }] of stack.resources) {
    const { replacedBy } = typeFacts(planned.type);
    const real =
      canBeRead(planned.type) &&
      planned.type !== NESTED_STACK &&
      findResource(world, planned.type, physicalId);
    if (!real) continue;
    const differs = (name: string) => !isSame(own(properties, name), own(real.properties, name));
    drifted.set(
      logicalId,
      Object.keys(properties).filter((name) => differs(name) && !replacedBy.includes(name)),
    );
  }
  return drifted;
}
