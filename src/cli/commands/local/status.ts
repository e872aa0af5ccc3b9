import { localStatus } from "../../../local/status.ts";
import { statusView } from "../../../views/local/status.ts";
import { type OutputFlags, run } from "../../run.ts";

export function status(flags: OutputFlags & { space?: string }): Promise<void> {
  return run(flags, statusView, (host) => localStatus({ ...flags, ...host }));
}
