import { ServiceError } from "../service-error.ts";

/** Most of CloudFormation's refusals share this code, and differ only in their message. */
export const validationError = (message: string) => new ServiceError("ValidationError", message);

export const formatError = (message: string) => validationError(`Template format error: ${message}`);

export const templateError = (message: string) => validationError(`Template error: ${message}`);

export const bracketed = (names: Iterable<string>) => `[${[...names].join(", ")}]`;
