export type { AwsOperationOptions, Credentials } from "./aws/options.ts";
export type { Clock } from "./core/clock.ts";
export { type ErrorOutcome, StackwrightError } from "./core/errors.ts";
export type { Command, Finding } from "./core/finding.ts";
export type { NoticeEvent, OperationOptions, Question } from "./core/operation.ts";
export { deployApp, planApp } from "./deploy/app/deploy-app.ts";
export { destroyApp } from "./deploy/app/destroy-app.ts";
export { cancel } from "./deploy/cancel.ts";
export { deploy, plan } from "./deploy/deploy.ts";
export { destroy } from "./deploy/destroy.ts";
export type {
  AppResult,
  StackEnding,
  StackEvent,
  StackFailure,
  StackReport,
  StackResult,
} from "./deploy/events.ts";
export type {
  DeployAppOptions,
  DeployOptions,
  DestroyAppOptions,
  DestroyOptions,
  PlanAppOptions,
  PlanOptions,
  StackOptions,
} from "./deploy/options.ts";
export type { Plan, PlannedChange } from "./deploy/stack/plan-summary.ts";
export type { Timeline, TimelinePhase, TimelineResource, TimelineSpan } from "./deploy/timeline/model.ts";
export { timeline } from "./deploy/timeline/timeline.ts";
export { watch } from "./deploy/watch.ts";
export type { DoctorOptions } from "./diagnosis/doctor/doctor.ts";
export { drift } from "./diagnosis/drift/drift.ts";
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
export {
  type LocalAgentOptions,
  type LocalAgentResult,
  type LocalAgentStartOptions,
  localAgentRemove,
  localAgentStart,
  localAgentStop,
} from "./local/agents.ts";
export { type LocalBackupCreateResult, localBackupCreate } from "./local/backup/create.ts";
export type { BackupEvent, BackupProgressEvent } from "./local/backup/progress.ts";
export {
  type LocalBackupDiscardResult,
  type LocalBackupRestoreOptions,
  type LocalBackupRestoreResult,
  localBackupDiscard,
  localBackupRestore,
} from "./local/backup/restore.ts";
export { type LocalBackupOptions, type LocalBackupResult, localBackupVerify } from "./local/backup/verify.ts";
export { type LocalDownOptions, type LocalDownResult, localDown } from "./local/down.ts";
export type { LocalEvent, LocalOptions, MemberStatus, PlannedStep, SpaceOptions } from "./local/events.ts";
export { type LocalInitResult, localInit } from "./local/init.ts";
export { type LocalListResult, localList, type StackSummary } from "./local/list.ts";
export { type LocalLogEvent, type LocalLogsOptions, localLogs } from "./local/logs.ts";
export { type LocalResumeOptions, type LocalResumeResult, localResume } from "./local/maintenance/resume.ts";
export { type LocalReleaseResult, localRelease } from "./local/release.ts";
export { type LocalStatusResult, localStatus } from "./local/status.ts";
export {
  type LocalRestartOptions,
  type LocalUpOptions,
  type LocalUpResult,
  localRestart,
  localUp,
} from "./local/up.ts";
export { repairAbandon } from "./repair/abandon.ts";
export { repairAdopt } from "./repair/adopt.ts";
export { doctor } from "./repair/doctor.ts";
export type { RepairEvent } from "./repair/events.ts";
export type {
  AbandonOptions,
  AdoptOptions,
  RepairOptions,
  RepairResult,
  ResumeOptions,
  TargetOptions,
} from "./repair/options.ts";
export { repairForget, repairRecreate } from "./repair/remove.ts";
export { repairResume } from "./repair/resume.ts";
export { repairStatus } from "./repair/status.ts";
export { repairUnstick } from "./repair/unstick.ts";
export { CO_REMOVABLE_RESOURCE_TYPES, type CoRemovedResource } from "./template/co-removal.ts";
export {
  type DeadReferenceFromTarget,
  findDeadReferencesFromTargets,
  findTargetReferrers,
} from "./template/dead-references.ts";
export { parseTemplate } from "./template/parse.ts";
export { listReferences, type Reference } from "./template/references.ts";
export {
  deriveRemovalTemplate,
  findResourcesPresent,
  type RemovalDerivation,
  type StrippedExport,
} from "./template/removal.ts";
export type { Json, JsonObject, Output, Parameter, Resource, Template } from "./template/template.ts";
export { timelineHtml } from "./views/timeline/page.ts";
