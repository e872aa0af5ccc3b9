import type { Command } from "commander";
import { addAwsCommand } from "./aws-flags.ts";

export function addDiagnosisCommands(program: Command): void {
  addAwsCommand(
    program,
    "drift [stacks...]",
    "show what was deleted or changed outside CloudFormation",
    "drift shop",
    "drift --all",
  )
    .option("--all", "every stack in the region")
    .action(async (stacks, flags) => (await import("./commands/drift.ts")).driftCommand(stacks, flags));

  addAwsCommand(
    program,
    "doctor <stack>",
    "say what is wrong with a stack, and which commands lead out",
    "doctor shop",
  )
    .option("--journal <place>", "where an open repair's journal is, if it was given one")
    .action(async (stack, flags) => (await import("./commands/doctor.ts")).doctorCommand(stack, flags));
}
