import { localRelease } from "../../../local/release.ts";
import { releaseView } from "../../../views/local/local.ts";
import { type OutputFlags, run } from "../../run.ts";

export function release(flags: OutputFlags & { space?: string }): Promise<void> {
  return run(flags, releaseView, (host) => localRelease({ ...flags, ...host }));
}
