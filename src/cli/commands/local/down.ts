import { type LocalDownOptions, localDown } from "../../../local/down.ts";
import { downView } from "../../../views/local/local.ts";
import { type OutputFlags, run } from "../../run.ts";

export function down(flags: OutputFlags & LocalDownOptions): Promise<void> {
  return run(flags, downView, (host) => localDown({ ...flags, ...host }));
}
