import { createRequire } from "node:module";
import { onTestFinished } from "vitest";
import { startSimulator } from "../../src/testing.ts";
import { startFaultProxy } from "./fault-proxy.js";

const require = createRequire(import.meta.url);

const CLIENTS = {
  cloudControl: () => require("@aws-sdk/client-cloudcontrol").CloudControl,
  cloudFormation: () => require("@aws-sdk/client-cloudformation").CloudFormation,
  ecs: () => require("@aws-sdk/client-ecs").ECS,
  logs: () => require("@aws-sdk/client-cloudwatch-logs").CloudWatchLogs,
  rds: () => require("@aws-sdk/client-rds").RDS,
  s3: () => require("@aws-sdk/client-s3").S3,
  ssm: () => require("@aws-sdk/client-ssm").SSM,
  sts: () => require("@aws-sdk/client-sts").STS,
};

/** Adds an SDK client for each service to `target`, loaded on first use: `ecs.listTasks({})`. */
export function withClients(target, config) {
  for (const [name, load] of Object.entries(CLIENTS)) {
    let client;
    const get = () => (client ??= new (load())({ endpoint: target.url, maxAttempts: 1, ...config }));
    Object.defineProperty(target, name, { get });
  }
  return target;
}

/** A simulator that is closed when the test ends, with SDK clients and the `env` that points a program at it. */
export async function useSimulator(scenario, options) {
  const simulator = await startSimulator({ scenario, ...options });
  onTestFinished(() => simulator.close());
  return withClients({ ...simulator, env: { AWS_ENDPOINT_URL: simulator.url } });
}

/** A fault proxy in front of `simulator`, closed when the test ends, with SDK clients that go through it. */
export async function useFaultProxy(simulator, options) {
  const proxy = await startFaultProxy(simulator.url, options);
  onTestFinished(() => proxy.close());
  return withClients(proxy);
}
