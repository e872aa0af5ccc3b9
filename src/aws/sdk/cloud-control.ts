// Imported on demand. Naming the commands lets the bundler drop the rest of the SDK.
export { CloudControlClient, GetResourceCommand, ListResourcesCommand } from "@aws-sdk/client-cloudcontrol";
