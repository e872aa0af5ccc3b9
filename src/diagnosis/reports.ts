import type { AwsOperationOptions } from "../aws/options.ts";
import type { Finding } from "../core/finding.ts";
import type { OperationOptions } from "../core/operation.ts";
import type { Json } from "../template/template.ts";

export interface ResourceDrift {
  /** The stack that holds it, which may be a nested one. */
  stack: string;
  logicalId: string;
  /** The logical id behind those of the nested stacks that hold it, as in `Backend/Db`. */
  path: string;
  resourceType: string;
  physicalId?: string;
  status: "IN_SYNC" | "MODIFIED" | "DELETED" | "NOT_CHECKED";
  differences?: PropertyDifference[];
  /** Why it was not checked. */
  reason?: string;
  /** Whether that reason is a missing permission. */
  wasDenied?: boolean;
}

/** Secrets are masked. A value that was added has no `expected`, and one that was removed no `actual`. */
export interface PropertyDifference {
  path: string;
  expected?: Json;
  actual?: Json;
}

export interface DriftReport {
  /** What was modified or deleted. */
  resources: ResourceDrift[];
  /** What could not be compared. It may have drifted too. */
  unchecked: ResourceDrift[];
  inSync: number;
  /** How to mend `resources`, in order. */
  findings: Finding[];
}

export type DriftEvent =
  | { type: "drift-started"; stacks: string[]; region: string }
  | ({ type: "drift-checked"; stack: string } & DriftReport);

export interface DriftResult extends DriftReport {
  outcome: "succeeded" | "attention";
  stacks: string[];
}

export interface DriftOptions extends AwsOperationOptions, OperationOptions<DriftEvent> {
  /** Names or ARNs. Give these or `all`. */
  stackNames?: string[];
  /** Every stack in the region. */
  all?: boolean;
}

export interface DoctorResult {
  outcome: "succeeded" | "attention";
  stack: string;
  stackId: string;
  status: string;
  /** What is wrong, in the order in which to deal with it. */
  findings: Finding[];
  /** What is worth knowing and needs no action, and what could not be checked. */
  notes: Finding[];
  /** The commands of all the findings, in order. */
  commands: string[][];
}

/** One value that a deploy changes, with secrets masked. Only AWS can know one that has neither side. */
export interface PlannedValue {
  /** Such as `ContainerDefinitions[web].Image`. */
  path: string;
  before?: Json;
  after?: Json;
  /** The parameters, resources and attributes that an unknown value follows from. */
  follows?: string[];
  /** Whether it forces a replacement. */
  replaces?: "always" | "maybe";
}
