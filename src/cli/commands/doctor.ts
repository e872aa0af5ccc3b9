import { doctor } from "../../diagnosis/doctor.ts";
import { doctorView } from "../../views/doctor.ts";
import { type AwsFlags, awsOptions } from "../aws-flags.ts";
import { run } from "../run.ts";

export function doctorCommand(stackName: string, flags: AwsFlags): Promise<void> {
  return run(flags, doctorView, (host) => doctor({ stackName, ...awsOptions(flags), ...host }));
}
