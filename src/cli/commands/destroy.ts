import { destroy } from "../../deploy/destroy.ts";
import type { DestroyOptions } from "../../deploy/options.ts";
import { stackView } from "../../views/stack-view.ts";
import { type AwsFlags, awsOptions } from "../aws-flags.ts";
import { run } from "../run.ts";

type DestroyFlags = AwsFlags & Pick<DestroyOptions, "allowDataLoss" | "yes" | "roleArn">;

export function destroyCommand(stackName: string, flags: DestroyFlags): Promise<void> {
  return run(flags, stackView, (host) => destroy({ ...flags, stackName, ...awsOptions(flags), ...host }));
}
