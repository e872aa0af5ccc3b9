export type { AwsOperationOptions, Credentials } from "./aws/options.ts";
export type { Clock } from "./core/clock.ts";
export { type ErrorOutcome, StackwrightError } from "./core/errors.ts";
export type { Command, Finding } from "./core/finding.ts";
export type { NoticeEvent, OperationOptions, Question } from "./core/operation.ts";
export { cancel } from "./deploy/cancel.ts";
export { deploy, plan } from "./deploy/deploy.ts";
export { destroy } from "./deploy/destroy.ts";
export type { StackEvent, StackReport, StackResult } from "./deploy/events.ts";
export type { DeployOptions, DestroyOptions, PlanOptions, StackOptions } from "./deploy/options.ts";
export type { Plan, PlannedChange } from "./deploy/plan-summary.ts";
export { watch } from "./deploy/watch.ts";
export { type DoctorOptions, doctor } from "./diagnosis/doctor.ts";
export { drift } from "./diagnosis/drift.ts";
export type {
  DoctorResult,
  DriftEvent,
  DriftOptions,
  DriftResult,
  PlannedValue,
  PropertyDifference,
  ResourceDrift,
} from "./diagnosis/reports.ts";
export type { EcsEvent, EcsFailure, EcsVerdict } from "./ecs/events.ts";
export type { CoRemovedResource } from "./template/co-removal.ts";
export { parseTemplate } from "./template/parse.ts";
export { listReferences, type Reference } from "./template/references.ts";
export { deriveRemovalTemplate, type RemovalDerivation, type StrippedExport } from "./template/removal.ts";
export type { Json, JsonObject, Output, Parameter, Resource, Template } from "./template/template.ts";
