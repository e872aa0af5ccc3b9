export type { Clock } from "./core/clock.ts";
export { type ErrorOutcome, StackwrightError } from "./core/errors.ts";
export type { Command, Finding } from "./core/finding.ts";
export type { NoticeEvent, OperationOptions, Question } from "./core/operation.ts";
