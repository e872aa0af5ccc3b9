import { cancel } from "../../deploy/cancel.ts";
import { stackView } from "../../views/stack/stack-view.ts";
import { type AwsFlags, awsOptions } from "../aws-flags.ts";
import { run } from "../run.ts";

export function cancelCommand(stackName: string, flags: AwsFlags): Promise<void> {
  return run(flags, stackView, (host) => cancel({ stackName, ...awsOptions(flags), ...host }));
}
