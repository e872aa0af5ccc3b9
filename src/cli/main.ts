#!/usr/bin/env node
import { Command, CommanderError } from "commander";
import manifest from "../../package.json" with { type: "json" };
import { fromAwsCliSpelling } from "./aws-cli-spelling.ts";
import { addAwsCommands } from "./aws-commands.ts";
import { addDiagnosisCommands } from "./diagnosis-commands.ts";
import { addLocalCommands } from "./local-commands.ts";
import { addRepairCommands } from "./repair-commands.ts";
import { addSimulatorCommands } from "./simulator-commands.ts";

// A closed pipe or terminal must not cut an operation off halfway.
for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});

const program = new Command("stackwright")
  .description("Deploy and repair CloudFormation stacks, and run local process stacks.")
  .version(manifest.version)
  .exitOverride()
  .configureOutput({ outputError: () => {} });

// These only declare flags. Each command's code is imported when it runs.
addAwsCommands(program);
addDiagnosisCommands(program);
addRepairCommands(program);
addLocalCommands(program);
addSimulatorCommands(program);

try {
  await program.parseAsync(fromAwsCliSpelling(process.argv.slice(2)), { from: "user" });
} catch (error) {
  if (!(error instanceof CommanderError)) throw error;
  if (error.exitCode !== 0) await reportBadUsage(error);
}

async function reportBadUsage(error: CommanderError): Promise<void> {
  const [{ reject }, { invalid }] = await Promise.all([import("./run.ts"), import("../core/errors.ts")]);
  const message = error.code === "commander.help" ? "Name a command." : error.message.replace(/^error: /, "");
  const remedy = "Add --help to see the flags and an example.";
  await reject({ json: process.argv.includes("--json") }, invalid("BAD_USAGE", message, { remedy }));
}
