import { type ErrorFacts, StackwrightError } from "../../core/errors.ts";
import { advise, type Command } from "../../core/finding.ts";
import { resumeFlags } from "./flags.ts";
import type { Run } from "./run.ts";

// A step's error speaks of that step alone. These say what it means for the repair as a whole.

const claimsNoChange = ({ outcome }: StackwrightError) => outcome === "refused" || outcome === "invalid";

export function amended(
  error: StackwrightError,
  facts: ErrorFacts & { message?: string },
  outcome = error.outcome,
) {
  return new StackwrightError(outcome, { ...error.toFinding(), details: error.details, ...facts });
}

export function wasTurnedDown({ hasActed }: Run, error: StackwrightError): boolean {
  if (error.outcome === "refused") return true;
  return !hasActed && (error.outcome === "invalid" || error.code === "CHANGE_SET_FAILED");
}

export function takenOver({ hasActed, session }: Run): StackwrightError {
  return new StackwrightError(hasActed ? "attention" : "refused", {
    code: "REPAIR_TAKEN_OVER",
    message: `Another command has taken the repair of ${session.stackName} over.`,
  });
}

export function closed({ session }: Run, error: StackwrightError): StackwrightError {
  if (error.code === "STACK_CHANGED") {
    const remedy = "Its plan no longer holds, so it is closed. Begin it again if it is still needed.";
    return amended(error, { remedy, commands: undefined });
  }
  if (session.open.length === 0) return error;
  const note = "The repair had changed nothing yet, so it is closed. Begin it again instead of resuming.";
  return amended(error, { remedy: [error.remedy, note].filter(Boolean).join("\n") });
}

export function leftOpen(
  { hasActed, session }: Run,
  repair: string,
  error: StackwrightError,
): StackwrightError {
  const own = error.outcome === "interrupted" ? {} : { remedy: error.remedy, commands: error.commands };
  const goesOn = ([group, verb]: Command) =>
    group === "repair" &&
    (verb === "resume" || verb === "abandon" || (verb === "unstick" && repair === verb));
  const resume = session.command(repair === "abandon" ? "abandon" : "resume", ...resumeFlags(session));
  const next = own.commands?.some(goesOn) ? {} : advise("The repair is still open. Go on with:", resume);
  const advice = {
    remedy: [own.remedy, next.remedy].filter(Boolean).join("\n"),
    commands: [...(own.commands ?? []), ...(next.commands ?? [])],
  };
  if (!hasActed || !claimsNoChange(error)) return amended(error, advice);
  return amended(
    error,
    { ...advice, message: error.message.replace(" Nothing was changed.", "") },
    "attention",
  );
}
