// Imported on demand. Naming the commands lets the bundler drop the rest of the SDK.
export {
  DescribeSecretCommand,
  GetSecretValueCommand,
  SecretsManagerClient,
} from "@aws-sdk/client-secrets-manager";
