// Imported on demand. Naming the commands lets the bundler drop the rest of the SDK.
export { GetParameterCommand, SSMClient } from "@aws-sdk/client-ssm";
