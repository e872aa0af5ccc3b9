export type { Clock } from "./core/clock.ts";
export { type ErrorOutcome, StackwrightError } from "./core/errors.ts";
export type { Command, Finding } from "./core/finding.ts";
export type { NoticeEvent, OperationOptions, Question } from "./core/operation.ts";
export type { EcsEvent, EcsFailure, EcsVerdict } from "./ecs/events.ts";
export { parseTemplate } from "./template/parse.ts";
export { listReferences, type Reference } from "./template/references.ts";
export type { Json, JsonObject, Output, Parameter, Resource, Template } from "./template/template.ts";
