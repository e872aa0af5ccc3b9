import { expect, vi } from "vitest";
import { runCli } from "../support/cli.js";
import { tempFile } from "../support/files.js";
import { useRepairs } from "../support/repairs.js";

export const queue = (Properties = {}, rest = {}) => ({ Type: "AWS::SQS::Queue", Properties, ...rest });
export const arnOf = (logicalId) => ({ "Fn::GetAtt": [logicalId, "Arn"] });
export const parameter = (Value, rest = {}) => ({
  Type: "AWS::SSM::Parameter",
  Properties: { Type: "String", Value, ...rest },
});
export const orders = (key = "id", rest = {}) => ({
  Type: "AWS::DynamoDB::Table",
  Properties: { TableName: "orders", KeySchema: [{ AttributeName: key, KeyType: "HASH" }] },
  ...rest,
});
export const database = (Properties = {}) => ({
  Type: "AWS::RDS::DBInstance",
  Properties: { DBInstanceIdentifier: "shop-db", Engine: "postgres", DBName: "shop", ...Properties },
});

export const BREAKER = {
  DeploymentConfiguration: { DeploymentCircuitBreaker: { Enable: true, Rollback: true } },
};

export function webApp(Image, service = {}, container = {}) {
  const Options = { "awslogs-group": "shop", "awslogs-stream-prefix": "app" };
  const LogConfiguration = { LogDriver: "awslogs", Options };
  const ContainerDefinitions = [{ Name: "web", Image, Memory: 512, LogConfiguration, ...container }];
  const Properties = { ServiceName: "web", Cluster: { Ref: "Cluster" }, TaskDefinition: { Ref: "Task" } };
  return {
    Resources: {
      Cluster: { Type: "AWS::ECS::Cluster", Properties: { ClusterName: "shop" } },
      Task: { Type: "AWS::ECS::TaskDefinition", Properties: { Family: "web", ContainerDefinitions } },
      Web: { Type: "AWS::ECS::Service", Properties: { ...Properties, DesiredCount: 1, ...service } },
    },
  };
}

export const codesOf = (findings) => findings.map(({ code }) => code);
export const eventually = (check) => vi.waitUntil(check, { timeout: 30_000, interval: 10 });

/** An account, with the things that people do to it by hand. */
export async function useTroubledAccount(scenario, { clock } = {}) {
  const account = await useRepairs(undefined, { scenario, clock });
  return Object.assign(account, {
    cli: (...args) => runCli(args, { env: account.env }),
    doctor: (options) => account.call("doctor", options),
    drift: (options) => account.call("drift", { stackNames: ["shop"], ...options }),

    changeByHand(logicalId, path, value) {
      const { type: TypeName, identifier: Identifier } = account.real(logicalId);
      const PatchDocument = JSON.stringify([{ op: "replace", path, value }]);
      return account.cloudControl.updateResource({ TypeName, Identifier, PatchDocument });
    },

    /** Deploys, and fails the test unless that works. */
    async given(template, options) {
      const result = await account.deploy(template, options);
      expect(result.message).toBeUndefined();
      return result;
    },

    /** Starts an update that nobody follows. */
    start: (template) =>
      account.cloudFormation.updateStack({ StackName: "shop", TemplateBody: JSON.stringify(template) }),

    save: (template) => tempFile("template.json", template),

    async expectHealthy() {
      const [doctor, drift] = await Promise.all([account.doctor(), account.drift()]);
      expect(doctor.findings).toEqual([]);
      expect(drift.resources).toEqual([]);
      expect(await account.changeSets()).toEqual([]);
    },
  });
}
