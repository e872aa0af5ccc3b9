import { doctor } from "../../repair/doctor.ts";
import { doctorView } from "../../views/doctor.ts";
import { type AwsFlags, awsOptions } from "../aws-flags.ts";
import { run } from "../run.ts";

export function doctorCommand(stackName: string, flags: AwsFlags & { journal?: string }): Promise<void> {
  return run(flags, doctorView, (host) =>
    doctor({ stackName, journal: flags.journal, ...awsOptions(flags), ...host }),
  );
}
