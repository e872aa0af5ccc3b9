import { type LocalUpOptions, localRestart, localUp } from "../../../local/up.ts";
import { upView } from "../../../views/local/local.ts";
import { type OutputFlags, run } from "../../run.ts";

export function up(flags: OutputFlags & LocalUpOptions): Promise<void> {
  return run(flags, upView, (host) => localUp({ ...flags, ...host }));
}

export function restart(member: string, flags: OutputFlags & { dryRun?: boolean }): Promise<void> {
  return run(flags, upView, (host) => localRestart({ ...flags, ...host, member }));
}
