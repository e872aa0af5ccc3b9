import { vi } from "vitest";
import * as stackwright from "../../src/index.ts";
import { useSimulator } from "./simulator.js";

const OPERATIONS = { ...stackwright };

export const STAGING_BUCKET = "cdk-hnb659fds-assets-123456789012-us-east-1";

export const topic = (Properties = {}, rest = {}) => ({ Type: "AWS::SNS::Topic", Properties, ...rest });
export const table = (keyName = "id", rest = {}) => ({
  Type: "AWS::DynamoDB::Table",
  Properties: { KeySchema: [{ AttributeName: keyName, KeyType: "HASH" }], TableName: `orders-${keyName}` },
  ...rest,
});

/** Runs a library operation to its end. A failure comes back as `error`, so that a test can also read `events`. */
export function attempt(operation, options) {
  const events = [];
  const onEvent = (event) => {
    events.push(event);
    options.onEvent?.(event);
  };
  const done = operation({ ...options, onEvent }).then(
    (result) => ({ ...result, events }),
    (error) => ({ ...error.details, ...error.toFinding(), outcome: error.outcome, error, events }),
  );
  const seen = (matches) => vi.waitUntil(() => events.find(matches), { timeout: 30_000, interval: 5 });
  return Object.assign(done, { events, seen });
}

/** A simulator with the library's operations pointed at it, all on a stack named `shop` unless told otherwise. */
export async function useAccount(scenario, { clock } = {}) {
  const simulator = await useSimulator(scenario, { clock });
  const defaults = { endpointUrl: simulator.url, stackName: "shop", clock };
  const call = (name, options) => attempt(OPERATIONS[name], { ...defaults, ...options });
  const withTemplate = (name) => (template, options) =>
    call(name, { templateBody: JSON.stringify(template), ...options });
  return Object.assign(simulator, {
    call,
    deploy: withTemplate("deploy"),
    plan: withTemplate("plan"),
    describe: async (StackName = "shop") =>
      (await simulator.cloudFormation.describeStacks({ StackName })).Stacks[0],
    changeSets: async (StackName = "shop") =>
      (await simulator.cloudFormation.listChangeSets({ StackName })).Summaries,
    count: (action) => simulator.requests.filter((request) => request.action === action).length,

    /** Uploads a template and gives the resource that nests it. */
    async nested(Key, template, rest = {}) {
      const Bucket = STAGING_BUCKET;
      await simulator.s3.putObject({ Bucket, Key, Body: JSON.stringify(template) });
      const TemplateURL = `https://s3.us-east-1.amazonaws.com/${Bucket}/${Key}`;
      return { Type: "AWS::CloudFormation::Stack", Properties: { TemplateURL }, ...rest };
    },
  });
}
