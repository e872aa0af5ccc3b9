import { ALL_COMMANDS } from "./all-commands.ts";
import { runProgram } from "./program.ts";

const args = process.argv.slice(2);

void runProgram(args, args[0] === "--version" ? [] : ALL_COMMANDS);
