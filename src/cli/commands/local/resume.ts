import { type LocalResumeOptions, localResume } from "../../../local/maintenance/resume.ts";
import { upView } from "../../../views/local/local.ts";
import { type OutputFlags, run } from "../../run.ts";

export function resume(flags: OutputFlags & LocalResumeOptions): Promise<void> {
  return run(flags, upView, (host) => localResume({ ...flags, ...host }));
}
