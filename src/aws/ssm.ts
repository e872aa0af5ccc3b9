import { ignoring, isAwsError } from "./aws-errors.ts";
import type { Aws } from "./client/connection.ts";

/** Never decrypts. Gives `undefined` when there is no such parameter. */
export async function readSsmParameter(aws: Aws, Name: string): Promise<string | undefined> {
  const { SSMClient, GetParameterCommand } = await import("./sdk/ssm.ts");
  const answer = await aws
    .client("ssm", SSMClient)
    .send(new GetParameterCommand({ Name }))
    .catch(ignoring((error) => isAwsError(error, "ParameterNotFound")));
  return answer?.Parameter?.Value;
}
