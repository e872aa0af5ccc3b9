// The stacks that are deployed, and each tool's command line for them.
import { join } from "node:path";
import { assemblyFiles, queue, STAGING_BUCKET } from "../../test/cdk/assembly.js";
import { times, writeFiles } from "./measure.js";

export { STAGING_BUCKET };

const KINDS = [
  (version) => queue(30 + version),
  (version) => ({ Type: "AWS::SNS::Topic", Properties: { DisplayName: `v${version}` } }),
  (version) => ({ Type: "AWS::SSM::Parameter", Properties: { Type: "String", Value: `v${version}` } }),
  (version) => ({ Type: "AWS::Logs::LogGroup", Properties: { RetentionInDays: version % 2 ? 7 : 14 } }),
];

/** Resources of four types, each of which a new `version` changes in place. */
export function templateOf(count, version = 0) {
  const entries = times(count, (index) => [`Part${index}`, KINDS[index % KINDS.length](version)]);
  return { Resources: Object.fromEntries(entries) };
}

/** Writes `template` as a file, or as an assembly of one stack for each name. */
export function writeSource(folder, kind, names, template) {
  if (kind === "template") {
    writeFiles(folder, { "template.json": { AWSTemplateFormatVersion: "2010-09-09", ...template } });
    return { templateFile: join(folder, "template.json"), stackName: names[0] };
  }
  const stacks = Object.fromEntries(names.map((name) => [name, template]));
  return { app: writeFiles(folder, assemblyFiles(stacks)), all: true, concurrency: names.length };
}

export const deployWith = ({ library }, source, options) =>
  (source.app ? library.deployApp : library.deploy)({ ...source, ...options });

function flagsOf({ templateFile, stackName, app, concurrency }) {
  return app
    ? ["--app", app, "--all", "--concurrency", `${concurrency}`, "--require-approval", "never"]
    : ["--template-file", templateFile, "--stack-name", stackName];
}

const cdk = (bench, source) => [bench.cdk, "deploy", "--no-notices", ...flagsOf(source)];

export const DEPLOY_COMMANDS = {
  ours: (bench, source) => [bench.stackwright, "deploy", ...flagsOf(source)],
  "AWS CLI": (bench, source) => [bench.aws, "cloudformation", "deploy", ...flagsOf(source)],
  CDK: cdk,
  "CDK, 10 at once": (bench, source) => cdk(bench, { ...source, concurrency: 10 }),
  // It skips the change set, so nothing is shown or checked before the update begins.
  "CDK direct": (bench, source) => [...cdk(bench, source), "--method", "direct"],
};

/** A chain of functions, about 2 kB of indented JSON each. Only the last has no referrer. */
export function functionChain(count) {
  const resource = (index) => ({
    Type: "AWS::Lambda::Function",
    DependsOn: index > 0 ? [`Function${index - 1}`] : [],
    Properties: {
      Description: {
        "Fn::Sub": `Step ${index} of \${AWS::StackName}, which handles the orders of one region`,
      },
      MemorySize: 128 + index,
      Role:
        index > 0
          ? { "Fn::GetAtt": [`Function${index - 1}`, "Arn"] }
          : "arn:aws:iam::123456789012:role/first",
      Tags: Array.from({ length: 14 }, (_, tag) => ({
        Key: `team-label-${tag}`,
        Value: `a value for tag ${tag} of function number ${index}`,
      })),
    },
  });
  return {
    Resources: Object.fromEntries(Array.from({ length: count }, (_, i) => [`Function${i}`, resource(i)])),
  };
}
