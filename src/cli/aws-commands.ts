import type { Command } from "commander";

export function addAwsCommands(_program: Command): void {}
