import type { ClientOptions, IAws, IECRClient, IS3Client } from "@aws-cdk/cdk-assets-lib";
import {
  GetBucketEncryptionCommand,
  GetBucketLocationCommand,
  ListObjectsV2Command,
  type PutObjectCommandInput,
} from "@aws-sdk/client-s3";
import { Upload } from "@aws-sdk/lib-storage";
import { parseArn } from "../../aws/arn.ts";
import type { Aws } from "../../aws/client/connection.ts";
import { s3Of } from "../../aws/s3.ts";
import { remembered } from "../../core/data.ts";
import { type Environment, type Environments, roleOf } from "./environments.ts";

/** Our connections in the shape that AWS's publishing library asks for, so they share budget, proxy and roles. */
export function assetClients(environments: Environments, environment: Environment): IAws {
  const { partition, account, region } = environment;
  const connections = new Map<string, Aws>();
  const accountOf = ({ assumeRoleArn }: ClientOptions) =>
    assumeRoleArn ? parseArn(assumeRoleArn).account : account;

  async function connect(options: ClientOptions): Promise<Aws> {
    const target = { partition, account: accountOf(options), region: options.region ?? region };
    const isCallersAccount = target.account === (await environments.caller()).account;
    return remembered(connections, JSON.stringify(options), () =>
      environments.connect({ ...target, isCallersAccount }, roleOf(options)),
    );
  }

  return {
    discoverPartition: async () => partition,
    discoverDefaultRegion: async () => region,
    discoverCurrentAccount: async () => ({ accountId: account, partition }),
    discoverTargetAccount: async (options) => ({ accountId: accountOf(options), partition }),
    s3Client: async (options) => s3Client(await connect(options)),
    ecrClient: async (options) => ecrClient(await connect(options)),
    async secretsManagerClient(options) {
      const { SecretsManagerClient, GetSecretValueCommand } = await import(
        "../../aws/sdk/secrets-manager.ts"
      );
      const client = (await connect(options)).client("secretsmanager", SecretsManagerClient);
      return { getSecretValue: (input) => client.send(new GetSecretValueCommand(input)) };
    },
  };
}

function s3Client(aws: Aws): IS3Client {
  const client = s3Of(aws);
  return {
    getBucketEncryption: (input) => client.send(new GetBucketEncryptionCommand(input)),
    getBucketLocation: (input) => client.send(new GetBucketLocationCommand(input)),
    listObjectsV2: (input) => client.send(new ListObjectsV2Command(input)),
    upload: (params) => new Upload({ client, params: params as PutObjectCommandInput }).done(),
  } as IS3Client;
}

async function ecrClient(aws: Aws): Promise<IECRClient> {
  const sdk = await import("../../aws/sdk/ecr.ts");
  const client = aws.client("ecr", sdk.ECRClient);
  return {
    describeImages: (input) => client.send(new sdk.DescribeImagesCommand(input)),
    describeRepositories: (input) => client.send(new sdk.DescribeRepositoriesCommand(input)),
    getAuthorizationToken: (input = {}) => client.send(new sdk.GetAuthorizationTokenCommand(input)),
  } as IECRClient;
}
