import { drift } from "../../diagnosis/drift/drift.ts";
import { driftView } from "../../views/drift.ts";
import { type AwsFlags, awsOptions } from "../aws-flags.ts";
import { run } from "../run.ts";

export function driftCommand(stackNames: string[], flags: AwsFlags & { all?: boolean }): Promise<void> {
  return run(flags, driftView, (host) =>
    drift({ stackNames, all: flags.all, ...awsOptions(flags), ...host }),
  );
}
