import {
  type ChangeDetail,
  type ChangeSet,
  type ResourceChange,
  realChanges,
} from "../../aws/change-sets/change-set.ts";
import type { Leaving } from "../journal/record.ts";

// Each proof gives what a change set would do beyond its step, a line each. None means that it may run.

/** The flip may change policies, and the metadata that makes AWS notice. What reads the flipped may be looked at again. */
export function beyondFlip(changeSet: ChangeSet, flipped: readonly string[]): string[] {
  const isFlip = (change: ResourceChange, { attribute }: ChangeDetail) =>
    flipped.includes(change.logicalId) && (attribute === "DeletionPolicy" || attribute === "Metadata");
  const isRipple = ({ source, isDynamic }: ChangeDetail) => source === "ResourceAttribute" && isDynamic;
  // A ripple can enter a nested stack through its parameters, and must replace nothing there either.
  const isHarmless = (change: ResourceChange, isNested = false): boolean =>
    change.action === "Modify" &&
    change.replacement === "False" &&
    change.details.length > 0 &&
    change.details.every(
      (detail) =>
        (isNested
          ? detail.isDynamic || detail.source === "ParameterReference"
          : isFlip(change, detail) || isRipple(detail)) ||
        (detail.source === "Automatic" && change.nested !== undefined),
    ) &&
    (change.nested?.changes ?? []).every((inner) => isHarmless(inner, true));
  return realChanges(changeSet)
    .filter((change) => !isHarmless(change))
    .map(describeChange);
}

/** The removal must remove each of these very resources, under the policy that was agreed, and do nothing else. */
export function beyondRemoval(
  changeSet: ChangeSet,
  resources: readonly Leaving[],
  placeholder?: string,
): string[] {
  const changes = realChanges(changeSet);
  const isRemoval = ({ action, logicalId }: ResourceChange) =>
    action === "Remove" && resources.some((resource) => resource.logicalId === logicalId);
  const strays = changes.filter(
    (change) => !isRemoval(change) && !(change.action === "Add" && change.logicalId === placeholder),
  );
  const mismatches = resources.flatMap(({ logicalId, physicalId, fate }) => {
    const change = changes.find((one) => one.action === "Remove" && one.logicalId === logicalId);
    if (!change) return [`${logicalId} would not be removed`];
    if (change.physicalId !== physicalId)
      return [`${logicalId} is now ${change.physicalId}, not ${physicalId}`];
    if (fate === "Dead" || change.policyAction === fate) return [];
    return [`${logicalId} would leave under ${change.policyAction ?? "no stated policy"}, not ${fate}`];
  });
  return [...strays.map(describeChange), ...mismatches];
}

export function beyondImport(changeSet: ChangeSet, targets: readonly string[]): string[] {
  const changes = realChanges(changeSet);
  const isImport = ({ action, logicalId }: ResourceChange) =>
    action === "Import" && targets.includes(logicalId);
  const missing = targets.filter(
    (target) => !changes.some((change) => isImport(change) && change.logicalId === target),
  );
  return [
    ...changes.filter((change) => !isImport(change)).map(describeChange),
    ...missing.map((id) => `${id} would not be imported`),
  ];
}

export const beyondOutputs = (changeSet: ChangeSet): string[] => realChanges(changeSet).map(describeChange);

function describeChange({ path, action, replacement, details }: ResourceChange): string {
  const what = [...new Set(details.map(({ name, attribute }) => name ?? attribute))].join(", ");
  const causes = [...new Set(details.flatMap(({ causedBy }) => causedBy ?? []))].join(", ");
  const replaces = replacement === "True" || replacement === "Conditional" ? ", which may replace it" : "";
  return `${action} ${path}${what && `: ${what}`}${causes && ` (through ${causes})`}${replaces}`;
}
