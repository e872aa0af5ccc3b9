import type { Command, Finding } from "./finding.ts";

/** `invalid` and `refused` promise that nothing was changed. */
export type ErrorOutcome = "failed" | "invalid" | "refused" | "attention" | "interrupted";

export interface ErrorFacts extends Omit<Finding, "code" | "message"> {
  /** The operation's report so far. With `--json` these become fields of the result. */
  details?: object;
  cause?: unknown;
}

/** The one error that operations throw. */
export class StackwrightError extends Error implements Finding {
  override readonly name = "StackwrightError";
  readonly outcome: ErrorOutcome;
  readonly code: string;
  readonly evidence?: string[];
  readonly remedy?: string;
  readonly commands?: Command[];
  readonly details?: object;

  constructor(outcome: ErrorOutcome, { code, message, cause, ...facts }: Finding & ErrorFacts) {
    super(message, cause === undefined ? undefined : { cause });
    this.outcome = outcome;
    this.code = code;
    this.evidence = facts.evidence;
    this.remedy = facts.remedy;
    this.commands = facts.commands;
    this.details = facts.details;
  }

  toFinding(): Finding {
    const { code, message, evidence, remedy, commands } = this;
    return { code, message, evidence, remedy, commands };
  }
}

const errorWith = (outcome: ErrorOutcome) => (code: string, message: string, facts?: ErrorFacts) =>
  new StackwrightError(outcome, { code, message, ...facts });

/** Bad flags or a bad file. Nothing changed. */
export const invalid = errorWith("invalid");
/** A guard said no. Nothing changed. */
export const refused = errorWith("refused");
/** It ran and did not work. */
export const failed = errorWith("failed");
/** We left before the end. The remedy says how to come back. */
export const interrupted = errorWith("interrupted");

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The `code` of a Node.js system error, such as `ENOENT`. */
export function systemCodeOf(error: unknown): string | undefined {
  return error instanceof Error && "code" in error && typeof error.code === "string" ? error.code : undefined;
}
