import { addAwsCommands } from "./aws-commands.ts";
import { addDiagnosisCommands } from "./diagnosis-commands.ts";
import { addLocalCommands } from "./local-commands.ts";
import { addRepairCommands } from "./repair-commands.ts";
import { addSimulatorCommands } from "./simulator-commands.ts";

export const ALL_COMMANDS = [
  addAwsCommands,
  addDiagnosisCommands,
  addRepairCommands,
  addLocalCommands,
  addSimulatorCommands,
];
