import { refused, StackwrightError } from "../core/errors.ts";
import { advise } from "../core/finding.ts";
import { openRepairFinding } from "../diagnosis/open-repair.ts";
import { adoptProcedure } from "./adoption.ts";
import { Run } from "./engine/run.ts";
import { dryRunResult, type Procedure, presentProcedure, runProcedure } from "./engine/runner.ts";
import { foundStack, type Session, withSession } from "./engine/session.ts";
import type { RepairRecord } from "./journal/record.ts";
import type { RepairResult, ResumeOptions } from "./options.ts";
import { removalProcedure } from "./removal/procedure.ts";
import { unstickProcedure } from "./unsticking/procedure.ts";

/** Finishes whatever repair is open on a stack, from the evidence, without repeating a destructive step. */
export function repairResume(options: ResumeOptions): Promise<RepairResult> {
  return withSession(options, resumeOpen);
}

/** @internal */
export function procedureOf(record: RepairRecord): Procedure<RepairRecord> {
  if (record.repair === "adopt") return adoptProcedure(record);
  return record.repair === "unstick" ? unstickProcedure(record) : removalProcedure(record);
}

/** @internal */
export async function resumeOpen(session: Session, atMost?: number): Promise<RepairResult> {
  let result: RepairResult | undefined;
  for (const open of session.open.slice(0, atMost)) {
    const record = open.snapshot.value;
    if ("abandoned" in record && record.abandoned) {
      const advice = advise("Finish that:", session.command("abandon"));
      throw refused("REPAIR_ABANDONED", `The repair of ${record.stackName} is half abandoned.`, advice);
    }
    const procedure = procedureOf(record);
    presentProcedure(session, procedure, record);
    result = session.options.dryRun
      ? dryRunResult(session)
      : await runProcedure(await Run.resume(session, open, "resume"), procedure);
    if (result.outcome === "attention") break;
  }
  return result ?? nothingOpen(session);
}

async function nothingOpen(session: Session): Promise<RepairResult> {
  const stack = await foundStack(session);
  const elsewhere = openRepairFinding(session.context.aws, stack);
  if (elsewhere) {
    const message = `${elsewhere.message} Its journal is not at ${session.journals.of("recreate").location}.`;
    throw new StackwrightError("refused", { ...elsewhere, message, commands: [session.command("abandon")] });
  }
  return noOpenRepair(session);
}

/** @internal */
export function noOpenRepair({ stackName }: Session): RepairResult {
  return {
    outcome: "unchanged",
    stack: stackName,
    code: "NO_OPEN_REPAIR",
    message: `No repair of ${stackName} is open.`,
  };
}

/** @internal */
export function anotherRepairIsOpen(
  { command }: Session,
  { repair, stackName }: RepairRecord,
): StackwrightError {
  const finish = advise("Finish it:", command("resume"));
  return refused("REPAIR_OPEN", `Another repair of ${stackName} is open: ${repair}. Nothing was changed.`, {
    remedy: `${finish.remedy}\n${advise("Or give it up:", command("abandon")).remedy}`,
    commands: finish.commands,
  });
}
