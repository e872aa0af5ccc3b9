import {
  allChanges,
  type ChangeSet,
  mayReplace,
  type ResourceChange,
  realChanges,
} from "../aws/change-set.ts";
import type { DataLoss } from "../diagnosis/data-loss.ts";
import { resourcesOf, type Template } from "../template/template.ts";

export interface Plan {
  isNewStack: boolean;
  changes: PlannedChange[];
  losses: DataLoss[];
}

export interface PlannedChange {
  path: string;
  resourceType: string;
  action: "add" | "modify" | "replace" | "may-replace" | "remove" | "import" | "unknown";
  /** The properties, or other attributes, that differ. */
  changed: string[];
  /** Those of `changed` that force, or may force, a replacement. */
  replacedBy: string[];
  /** What becomes of the resource that goes. */
  policy?: string;
}

const ACTIONS: Record<string, PlannedChange["action"]> = {
  Add: "add",
  Modify: "modify",
  Remove: "remove",
  Import: "import",
};

export function plannedChanges(changeSet: ChangeSet): PlannedChange[] {
  return allChanges({ ...changeSet, changes: realChanges(changeSet) }).map(toPlannedChange);
}

/** The plan for a stack that AWS cannot make a change set for until its failed first attempt is deleted. */
export function plannedCreation(
  template: Template,
  isEnabled: (logicalId: string) => boolean,
): PlannedChange[] {
  return [...resourcesOf(template)]
    .filter(([logicalId]) => isEnabled(logicalId))
    .map(([path, { Type }]) => ({ path, resourceType: Type, action: "add", changed: [], replacedBy: [] }));
}

function toPlannedChange(change: ResourceChange): PlannedChange {
  const { path, resourceType, details } = change;
  const namesOf = (some: typeof details) => [
    ...new Set(some.map((detail) => detail.name ?? detail.attribute)),
  ];
  const replacing = change.replacement === "True" ? "replace" : "may-replace";
  return {
    path,
    resourceType,
    action: mayReplace(change) ? replacing : (ACTIONS[change.action] ?? "unknown"),
    changed: namesOf(details),
    replacedBy: namesOf(details.filter((detail) => (detail.requiresRecreation ?? "Never") !== "Never")),
    policy: change.policyAction?.replace("ReplaceAnd", ""),
  };
}
