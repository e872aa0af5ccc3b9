// Writes cloud assemblies in the form that the CDK's default synthesizer does, which the CDK CLI deploys too.
import { createHash } from "node:crypto";

const [PARTITION, ACCOUNT, REGION] = ["Partition", "AccountId", "Region"].map((name) => `\${AWS::${name}}`);
const VERSION_PARAMETER = "/cdk-bootstrap/hnb659fds/version";
const BUCKET = `cdk-hnb659fds-assets-${ACCOUNT}-${REGION}`;
const BOOTSTRAP = { requiresBootstrapStackVersion: 6, bootstrapStackVersionSsmParameter: VERSION_PARAMETER };

export const STAGING_BUCKET = "cdk-hnb659fds-assets-123456789012-us-east-1";

const role = (name) =>
  `arn:${PARTITION}:iam::${ACCOUNT}:role/cdk-hnb659fds-${name}-role-${ACCOUNT}-${REGION}`;
const hashOf = (data) => createHash("sha256").update(JSON.stringify(data)).digest("hex");

export const queue = (VisibilityTimeout = 30) => ({
  Type: "AWS::SQS::Queue",
  Properties: { VisibilityTimeout },
});

/**
 * The files of an assembly, by path. Each stack, under its path (`Api`, or `Prod/Api` in a stage), has template
 * sections and may have `needs`, `region`, `account`, `nested` (templates by logical id), `code` (files of a
 * zip asset), `dockerfile`, `metadata`, and `properties` for its manifest entry.
 */
export function assemblyFiles(stacks, manifest = {}) {
  const manifests = { "": { version: "55.0.0", artifacts: {}, ...manifest } };
  const files = {};
  for (const [path, stack] of Object.entries(stacks)) {
    const [stage] = path.split("/").slice(0, -1);
    const folder = stage ? `assembly-${stage}/` : "";
    if (stage) {
      const properties = { directoryName: `assembly-${stage}`, displayName: stage };
      manifests[""].artifacts[`assembly-${stage}`] = { type: "cdk:cloud-assembly", properties };
      manifests[folder] ??= { version: "55.0.0", artifacts: {} };
    }
    const write = (name, content) => Object.assign(files, { [folder + name]: content });
    Object.assign(manifests[folder].artifacts, artifactsOf(path, stack, write));
  }
  for (const [folder, content] of Object.entries(manifests)) files[`${folder}manifest.json`] = content;
  return files;
}

function artifactsOf(path, stack, write) {
  const {
    needs = [],
    region,
    account,
    nested = {},
    code,
    dockerfile,
    metadata,
    properties,
    ...sections
  } = stack;
  const id = path.replace("/", "");
  const assets = { version: "55.0.0", files: {}, dockerImages: {} };
  function addFile(name, content, packaging = "file") {
    const objectKey = `${hashOf(content)}.${packaging === "zip" ? "zip" : "json"}`;
    const destination = { bucketName: BUCKET, objectKey, region, assumeRoleArn: role("file-publishing") };
    assets.files[hashOf(content)] = {
      source: { path: name, packaging },
      destinations: { here: destination },
    };
    if (packaging === "file") write(name, content);
    return objectKey;
  }

  const Resources = { ...sections.Resources };
  for (const [logicalId, template] of Object.entries(nested)) {
    const key = addFile(`${id}${logicalId}.nested.template.json`, template);
    const host = ["https://s3.", { Ref: "AWS::Region" }, ".", { Ref: "AWS::URLSuffix" }, "/"];
    const TemplateURL = { "Fn::Join": ["", [...host, { "Fn::Sub": BUCKET }, `/${key}`]] };
    Resources[logicalId] = { Type: "AWS::CloudFormation::Stack", Properties: { TemplateURL } };
  }
  if (code) {
    for (const [name, text] of Object.entries(code)) write(`asset.${hashOf(code)}/${name}`, text);
    const Code = { S3Bucket: { "Fn::Sub": BUCKET }, S3Key: addFile(`asset.${hashOf(code)}`, code, "zip") };
    Resources.Worker = {
      Type: "AWS::Lambda::Function",
      Properties: { Code, Role: "arn:aws:iam::123456789012:role/worker" },
    };
  }
  if (dockerfile) {
    const imageTag = hashOf(dockerfile);
    const repositoryName = `cdk-hnb659fds-container-assets-${ACCOUNT}-${REGION}`;
    write(`asset.${imageTag}/Dockerfile`, dockerfile);
    assets.dockerImages[imageTag] = {
      displayName: "Web/Image",
      source: { directory: `asset.${imageTag}` },
      destinations: { here: { repositoryName, imageTag, assumeRoleArn: role("image-publishing") } },
    };
  }
  const BootstrapVersion = {
    Type: "AWS::SSM::Parameter::Value<String>",
    Default: VERSION_PARAMETER,
    Description: "The bootstrap version. [cdk:skip]",
  };
  const template = { ...sections, Resources, Parameters: { ...sections.Parameters, BootstrapVersion } };
  const templateKey = addFile(`${id}.template.json`, template);
  write(`${id}.assets.json`, assets);

  const logicalIds = Object.keys(Resources).map((data) => [
    `/${path}/The${data}/Resource`,
    [{ type: "aws:cdk:logicalId", data }],
  ]);
  return {
    [`${id}.assets`]: { type: "cdk:asset-manifest", properties: { file: `${id}.assets.json`, ...BOOTSTRAP } },
    [id]: {
      type: "aws:cloudformation:stack",
      displayName: path,
      environment: `aws://${account ?? "unknown-account"}/${region ?? "unknown-region"}`,
      dependencies: [...needs.map((other) => other.replace("/", "")), `${id}.assets`],
      metadata: { ...Object.fromEntries(logicalIds), ...metadata },
      properties: {
        templateFile: `${id}.template.json`,
        stackName: path.replace("/", "-"),
        assumeRoleArn: role("deploy"),
        cloudFormationExecutionRoleArn: role("cfn-exec"),
        stackTemplateAssetObjectUrl: `s3://${BUCKET}/${templateKey}`,
        lookupRole: { arn: role("lookup"), ...BOOTSTRAP },
        ...BOOTSTRAP,
        ...properties,
      },
    },
  };
}
