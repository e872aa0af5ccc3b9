import { ALL_COMMANDS } from "./all-commands.ts";
import { fromAwsCliSpelling } from "./aws-cli-spelling.ts";
import { runProgram } from "./program.ts";

await runProgram(fromAwsCliSpelling(process.argv.slice(2)), ALL_COMMANDS);
