import type { Command } from "commander";
import { addCommand, wholeNumber } from "./flags.ts";

export function addSimulatorCommands(program: Command): void {
  addCommand(
    program,
    "demo",
    "watch a bad ECS release fail and be diagnosed, with no AWS account",
    "demo",
  ).action(async (flags) => (await import("./commands/demo.ts")).demoCommand(flags));

  addCommand(
    program,
    "sim",
    "run a stand-in for AWS on a loopback port, and print its URL",
    "sim --port 4566 --scenario scenario.yaml",
  )
    .option("--port <number>", "the port to listen on; 0 picks a free one", wholeNumber(0, 65_535), 0)
    .option("--scenario <file>", "what goes wrong, in YAML or JSON")
    .option("--request-log <file>", "append a line of JSON for each request")
    .action(async (flags) => (await import("./commands/sim.ts")).simCommand(flags));
}
