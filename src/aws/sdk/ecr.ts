// Imported on demand. Naming the commands lets the bundler drop the rest of the SDK.
export {
  DescribeImagesCommand,
  DescribeRepositoriesCommand,
  ECRClient,
  GetAuthorizationTokenCommand,
} from "@aws-sdk/client-ecr";
