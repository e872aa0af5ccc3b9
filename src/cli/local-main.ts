import { addLocalCommands } from "./local-commands.ts";
import { runProgram } from "./program.ts";

void runProgram(process.argv.slice(2), [addLocalCommands]);
