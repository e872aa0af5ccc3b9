import { inflateRawSync } from "node:zlib";

const resource = (type, Properties) => ({ Type: `AWS::${type}`, Properties });
export const lambda = (Code) =>
  resource("Lambda::Function", { Code, Role: "arn:aws:iam::123456789012:role/worker" });
export const nested = (TemplateURL) => resource("CloudFormation::Stack", { TemplateURL });

const MAPPINGS = {
  RequestMappingTemplateS3Location: "notes.txt",
  ResponseMappingTemplateS3Location: "notes.txt",
};

/** A project that uses every property which `aws cloudformation package` rewrites. */
export const EVERY_PROPERTY = {
  "src/index.js": "exports.handler = () => {}",
  "notes.txt": "notes",
  "parts/part.yaml": "DisplayName: included\n",
  "inner/code/inner.js": "inner",
  "inner/stack.json": { Resources: { Inner: lambda("code") } },
  "template.json": {
    Metadata: { "AWS::ServerlessRepo::Application": { ReadmeUrl: "notes.txt", LicenseUrl: "notes.txt" } },
    Resources: {
      Function: lambda("src"),
      OneFile: lambda("src/index.js"),
      Versioned: lambda("s3://elsewhere/code.zip?versionId=7"),
      Inline: lambda({ ZipFile: "src" }),
      Layer: resource("Lambda::LayerVersion", { Content: "./src/" }),
      Bundle: resource("ElasticBeanstalk::ApplicationVersion", { SourceBundle: "src" }),
      SamFunction: resource("Serverless::Function", { CodeUri: "src" }),
      SamUploaded: resource("Serverless::Function", { CodeUri: "s3://elsewhere/code.zip" }),
      SamLayer: resource("Serverless::LayerVersion", { ContentUri: "src" }),
      SamApi: resource("Serverless::Api", { DefinitionUri: "notes.txt" }),
      SamMachine: resource("Serverless::StateMachine", { DefinitionUri: "notes.txt" }),
      SamApp: resource("Serverless::Application", { Location: "inner/stack.json" }),
      Job: resource("Glue::Job", { Command: { Name: "glueetl", ScriptLocation: "notes.txt" } }),
      Schema: resource("AppSync::GraphQLSchema", { DefinitionS3Location: "notes.txt" }),
      Resolver: resource("AppSync::Resolver", MAPPINGS),
      Pipeline: resource("AppSync::FunctionConfiguration", MAPPINGS),
      Api: resource("ApiGateway::RestApi", { BodyS3Location: "notes.txt" }),
      Machine: resource("StepFunctions::StateMachine", { DefinitionS3Location: "notes.txt" }),
      Repository: resource("CodeCommit::Repository", { Code: { S3: "src" } }),
      Stack: nested("inner/stack.json"),
      Remote: nested("https://s3.amazonaws.com/elsewhere/stack.json"),
      Topic: resource("SNS::Topic", {
        "Fn::Transform": { Name: "AWS::Include", Parameters: { Location: "parts/part.yaml" } },
      }),
      "Fn::ForEach::Workers": ["Name", ["A", "B"], { "Worker&{Name}": lambda("src") }],
    },
  },
};

/** A zip's entries by name, as `{ text, mode }`, from its central directory. */
export function unzip(zip) {
  const entries = {};
  let at = zip.readUInt32LE(zip.lastIndexOf("PK\x05\x06") + 16);
  while (zip.readUInt32LE(at) === 0x02014b50) {
    const [nameLength, extraLength, commentLength] = [28, 30, 32].map((field) =>
      zip.readUInt16LE(at + field),
    );
    const header = zip.readUInt32LE(at + 42);
    const start = header + 30 + zip.readUInt16LE(header + 26) + zip.readUInt16LE(header + 28);
    const data = zip.subarray(start, start + zip.readUInt32LE(at + 20));
    entries[zip.toString("utf8", at + 46, at + 46 + nameLength)] = {
      text: String(zip.readUInt16LE(at + 10) === 0 ? data : inflateRawSync(data)),
      mode: (zip.readUInt32LE(at + 38) >>> 16) & 0o777,
    };
    at += 46 + nameLength + extraLength + commentLength;
  }
  return entries;
}
