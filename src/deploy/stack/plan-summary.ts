import {
  type ChangeSet,
  mayReplace,
  type ResourceChange,
  realChanges,
} from "../../aws/change-sets/change-set.ts";
import type { Finding } from "../../core/finding.ts";
import type { DataLoss } from "../../diagnosis/data-loss.ts";
import { plannedValues } from "../../diagnosis/plan/property-changes.ts";
import type { StackChange } from "../../diagnosis/plan/stack-changes.ts";
import type { PlannedValue } from "../../diagnosis/reports.ts";
import { resourcesOf, type Template } from "../../template/template.ts";

export interface Plan {
  isNewStack: boolean;
  /** What changes in the stack's own tags, role and notification topics. */
  settings: PlannedValue[];
  changes: PlannedChange[];
  losses: DataLoss[];
  /** What is certain to fail the deploy. */
  failures: Finding[];
  /** What may fail or surprise, and what could not be checked. */
  warnings: Finding[];
}

export interface PlannedChange {
  path: string;
  /** The CDK construct that it comes from. */
  constructPath?: string;
  resourceType: string;
  action: "add" | "modify" | "replace" | "may-replace" | "remove" | "import" | "unknown";
  /** What differs. For a resource that is added or removed whole, it is filled in only when `isSecurity`. */
  values: PlannedValue[];
  /** Whether it changes who may do what, or what may connect. */
  isSecurity: boolean;
  /** What becomes of the resource that goes. */
  policy?: string;
}

const ACTIONS: Record<string, PlannedChange["action"]> = {
  Add: "add",
  Modify: "modify",
  Remove: "remove",
  Import: "import",
};

/** What grants access or opens a network. */
const SECURITY_TYPE =
  /^AWS::(IAM|SSO)::|::SecurityGroup(Ingress|Egress)?$|::NetworkAclEntry$|::Permission$|(Bucket|Queue|Topic|Resource|Inline|Registry|FileSystem)Policy$/;
const SECURITY_PROPERTY =
  /^(KeyPolicy|RepositoryPolicyText|FileSystemPolicy|AccessPolicies|ResourcePolicy|Policies|PublicAccessBlockConfiguration)$/;

export const isSecurityRelevant = (resourceType: string, properties: string[]) =>
  SECURITY_TYPE.test(resourceType) || properties.some((name) => SECURITY_PROPERTY.test(name));

/** Without `stacks`, which hold the templates, the changes have names and no values. */
export function plannedChanges(changeSet: ChangeSet, stacks: StackChange[] = []): PlannedChange[] {
  const stack = stacks.find(({ id }) => id === changeSet.stackId);
  return realChanges(changeSet).flatMap((change) => [
    toPlannedChange(change, stack),
    ...(change.nested ? plannedChanges(change.nested, stacks) : []),
  ]);
}

/** The plan for a stack that AWS cannot make a change set for until its failed first attempt is deleted. */
export function plannedCreation(
  template: Template,
  isEnabled: (logicalId: string) => boolean,
): PlannedChange[] {
  return [...resourcesOf(template)]
    .filter(([logicalId]) => isEnabled(logicalId))
    .map(([path, { Type }]) => ({
      path,
      resourceType: Type,
      action: "add",
      values: [],
      isSecurity: SECURITY_TYPE.test(Type),
    }));
}

function toPlannedChange(change: ResourceChange, stack: StackChange | undefined): PlannedChange {
  const { path, resourceType, details } = change;
  const replacing = change.replacement === "True" ? "replace" : "may-replace";
  const isSecurity = isSecurityRelevant(
    resourceType,
    details.map(({ name = "" }) => name),
  );
  return {
    path,
    resourceType,
    action: mayReplace(change) ? replacing : (ACTIONS[change.action] ?? "unknown"),
    values: change.action === "Modify" || isSecurity ? plannedValues(change, stack) : [],
    isSecurity,
    policy: change.policyAction,
  };
}
