import { fromAwsCliSpelling } from "./aws-cli-spelling.ts";
import { addAwsCommands } from "./aws-commands.ts";
import { addDiagnosisCommands } from "./diagnosis-commands.ts";
import { addLocalCommands } from "./local-commands.ts";
import { runProgram } from "./program.ts";
import { addRepairCommands } from "./repair-commands.ts";
import { addSimulatorCommands } from "./simulator-commands.ts";

await runProgram(fromAwsCliSpelling(process.argv.slice(2)), [
  addAwsCommands,
  addDiagnosisCommands,
  addRepairCommands,
  addLocalCommands,
  addSimulatorCommands,
]);
