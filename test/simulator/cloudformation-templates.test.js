import { expect, test } from "vitest";
import { CAPABILITIES, getAtt, parametersOf, queue, topic, useStacks } from "./stacks.js";

const outputsOf = ({ Outputs }) =>
  Object.fromEntries(Outputs.map((output) => [output.OutputKey, output.OutputValue]));

test("every intrinsic function and condition is evaluated", async () => {
  const aws = await useStacks();
  const cases = {
    Join: [{ "Fn::Join": ["+", { Ref: "Zones" }] }, "a+b"],
    Select: [{ "Fn::Select": [1, { "Fn::Split": [":", "x:y"] }] }, "y"],
    Zone: [{ "Fn::Select": [0, { "Fn::GetAZs": "" }] }, "us-east-1a"],
    Cidr: [{ "Fn::Select": [2, { "Fn::Cidr": ["10.0.0.0/16", 4, 8] }] }, "10.0.2.0/24"],
    Base64: [{ "Fn::Base64": "hi" }, "aGk="],
    Map: [{ "Fn::FindInMap": ["Sizes", { Ref: "AWS::Region" }, "constructor"] }, "large"],
    If: [{ "Fn::If": ["Both", "yes", "no"] }, "no"],
    Sub: [
      { "Fn::Sub": ["${!Kept} ${Local} ${Queue.QueueName}", { Local: { Ref: "AWS::StackName" } }] },
      "${Kept} shop jobs",
    ],
    Dotted: [{ "Fn::GetAtt": "Queue.Arn" }, "arn:aws:sqs:us-east-1:123456789012:jobs"],
  };
  const stack = await aws.deploy("shop", {
    Parameters: { Zones: { Type: "CommaDelimitedList", Default: "a, b" } },
    Mappings: { Sizes: { "us-east-1": { constructor: "large" } } },
    Conditions: {
      Both: { "Fn::And": [{ Condition: "Yes" }, { "Fn::Not": [{ Condition: "Yes" }] }] },
      Yes: { "Fn::Or": [{ "Fn::Equals": [1, 2] }, { "Fn::Equals": [1, "1"] }] },
    },
    Resources: {
      Queue: queue({ QueueName: "jobs", DelaySeconds: { "Fn::If": ["Yes", { Ref: "AWS::NoValue" }, 5] } }),
      Absent: topic({}, { Condition: "Both" }),
    },
    Outputs: Object.fromEntries(Object.entries(cases).map(([key, [Value]]) => [key, { Value }])),
  });
  expect(outputsOf(stack)).toEqual(
    Object.fromEntries(Object.entries(cases).map(([key, [, value]]) => [key, value])),
  );
  expect(aws.resources().map(({ properties }) => properties)).toEqual([{ QueueName: "jobs" }]);
});

test.each([
  [
    "a cycle",
    { Resources: { A: topic({ DisplayName: { Ref: "B" } }), B: topic({}, { DependsOn: "A" }) } },
    /Circular dependency/,
  ],
  [
    "an attribute of nothing",
    { Resources: { A: topic({ DisplayName: getAtt("B", "Arn") }) } },
    /undefined resource B/,
  ],
  [
    "a dangling name in Fn::Sub",
    { Resources: { A: topic({}, { Metadata: { Note: { "Fn::Sub": "${B}" } } }) } },
    /dependencies \[B\]/,
  ],
  [
    "a dangling name in the branch not taken",
    {
      Conditions: { Yes: { "Fn::Equals": [1, 1] } },
      Resources: { A: topic({ DisplayName: { "Fn::If": ["Yes", "a", { Ref: "B" }] } }) },
    },
    /dependencies \[B\]/,
  ],
  [
    "more than fits inline",
    { Description: "x".repeat(51_200), Resources: { A: topic() } },
    /less than or equal to 51200/,
  ],
  ["broken JSON", '{"Resources": ', /JSON not well-formed/],
])("a template with %s is refused and leaves no stack", async (_, template, message) => {
  const aws = await useStacks();
  await expect(aws.plan("shop", template)).rejects.toThrow(message);
  expect((await aws.cloudFormation.listStacks({})).StackSummaries).toEqual([]);
});

test("a parameter that is left out goes back to its default, and UsePreviousValue keeps a secret", async () => {
  const aws = await useStacks();
  const template = {
    Parameters: {
      Size: { Type: "Number", Default: 1, MaxValue: 9 },
      Secret: { Type: "String", NoEcho: true },
    },
    Resources: { Topic: topic({ DisplayName: { "Fn::Sub": "${Size} ${Secret}" } }) },
  };
  await expect(
    aws.plan("shop", template, { Parameters: parametersOf({ Size: "10", Secret: "s" }) }),
  ).rejects.toThrow(/not greater than 9/);
  await expect(aws.plan("shop", template, { Parameters: parametersOf({ Sise: "1" }) })).rejects.toThrow(
    /\[Sise\] do not exist/,
  );
  await aws.deploy("shop", template, { Parameters: parametersOf({ Size: "5", Secret: "hush" }) });
  await aws.deploy("shop", undefined, {
    UsePreviousTemplate: true,
    Parameters: [{ ParameterKey: "Secret", UsePreviousValue: true }],
  });
  expect(aws.real("Topic").properties).toEqual({ DisplayName: "1 hush" });
});

test("UsePreviousValue keeps the name of an SSM parameter, and takes its new value", async () => {
  const aws = await useStacks();
  const put = (Value) => aws.ssm.putParameter({ Name: "/image", Value, Type: "String", Overwrite: true });
  const template = {
    Parameters: { Image: { Type: "AWS::SSM::Parameter::Value<String>", Default: "/image" } },
    Resources: {
      Topic: topic({ DisplayName: { Ref: "Image" } }),
      Queue: queue({ Tags: [{ Key: "image", Value: "{{resolve:ssm:/image}}" }] }),
    },
  };
  await expect(aws.plan("shop", template)).rejects.toThrow(/Unable to fetch parameters \[\/image\]/);
  await put("v1");
  await aws.deploy("shop", template);
  await put("v2");
  const stack = await aws.deploy("shop", template, {
    Parameters: [{ ParameterKey: "Image", UsePreviousValue: true }],
  });
  expect(stack.Parameters).toEqual([
    { ParameterKey: "Image", ParameterValue: "/image", ResolvedValue: "v2" },
  ]);
  expect([aws.real("Topic").properties.DisplayName, aws.real("Queue").properties.Tags[0].Value]).toEqual([
    "v2",
    "v2",
  ]);
});

test("tags and the role are kept when left out, and an empty list of tags removes them", async () => {
  const aws = await useStacks();
  const version = (DisplayName) => ({ Resources: { Topic: topic({ DisplayName }) } });
  const settings = {
    Tags: [{ Key: "team", Value: "web" }],
    RoleARN: "arn:aws:iam::123456789012:role/deploy",
  };
  await aws.deploy("shop", version("1"), settings);
  expect(await aws.deploy("shop", version("2"))).toMatchObject(settings);
  expect((await aws.plan("shop", version("2"), { Tags: [] })).Changes[0].ResourceChange.Scope).toEqual([
    "Tags",
  ]);
  expect((await aws.deploy("shop", version("2"), { Tags: [] })).Tags).toEqual([]);
  await expect(
    aws.plan("shop", version("3"), { RoleARN: "arn:aws:iam::999999999999:role/other" }),
  ).rejects.toThrow(/cannot be assumed/);
});

test("IAM resources need a capability, which the summary names beside the identifiers", async () => {
  const aws = await useStacks();
  const template = {
    Resources: {
      Role: { Type: "AWS::IAM::Role", Properties: { RoleName: "app" } },
      Policy: { Type: "AWS::IAM::Policy" },
    },
  };
  await expect(aws.plan("shop", template, { Capabilities: ["CAPABILITY_IAM"] })).rejects.toMatchObject({
    name: "InsufficientCapabilitiesException",
    message: "Requires capabilities : [CAPABILITY_NAMED_IAM]",
  });
  const TemplateBody = JSON.stringify(template);
  expect((await aws.cloudFormation.validateTemplate({ TemplateBody })).Capabilities).toEqual([
    "CAPABILITY_NAMED_IAM",
  ]);
  expect((await aws.cloudFormation.getTemplateSummary({ TemplateBody })).ResourceIdentifierSummaries).toEqual(
    [{ ResourceType: "AWS::IAM::Role", LogicalResourceIds: ["Role"], ResourceIdentifiers: ["RoleName"] }],
  );
});

test("GetTemplate turns what is not ASCII into question marks, which a redeploy would write", async () => {
  const aws = await useStacks();
  await aws.deploy("shop", { Resources: { Topic: topic({ DisplayName: "café 🙂" }) } });
  const { TemplateBody } = await aws.cloudFormation.getTemplate({ StackName: "shop" });
  const { ChangeSetId, Changes } = await aws.plan("shop", `${TemplateBody}\n`);
  expect(TemplateBody).toContain("caf? ?");
  expect(Changes).toHaveLength(1);
  expect((await aws.cloudFormation.getTemplate({ ChangeSetName: ChangeSetId })).TemplateBody).toBe(
    `${TemplateBody}\n`,
  );
});

test("transforms make the processed template differ from the original", async () => {
  const aws = await useStacks();
  const url = await aws.upload("snippet.json", { DisplayName: "included" });
  const Location = url.replace("https://s3.us-east-1.amazonaws.com/", "s3://");
  const TemplateBody = JSON.stringify({
    Transform: ["AWS::LanguageExtensions", "AWS::Serverless-2016-10-31"],
    Parameters: { Names: { Type: "CommaDelimitedList", Default: "A,B" } },
    Resources: {
      "Fn::ForEach::Queues": [
        "Name",
        { Ref: "Names" },
        { "Queue${Name}": queue({ QueueName: { Ref: "Name" } }) },
      ],
      Handler: { Type: "AWS::Serverless::Function", Properties: { CodeUri: "s3://code/app.zip" } },
      Topic: topic({ "Fn::Transform": { Name: "AWS::Include", Parameters: { Location } } }),
    },
  });
  const create = (Capabilities) =>
    aws.cloudFormation.createStack({ StackName: "shop", TemplateBody, Capabilities });
  await expect(create(["CAPABILITY_IAM"])).rejects.toThrow(/CAPABILITY_AUTO_EXPAND/);
  await create(CAPABILITIES);
  await aws.settled("shop");
  const read = async (TemplateStage) =>
    (await aws.cloudFormation.getTemplate({ StackName: "shop", TemplateStage })).TemplateBody;
  expect(await read("Original")).toBe(TemplateBody);
  expect(Object.keys(JSON.parse(await read()).Resources)).toEqual([
    "QueueA",
    "QueueB",
    "Handler",
    "HandlerRole",
    "Topic",
  ]);
  expect([aws.real("QueueB").name, aws.real("Topic").properties.DisplayName]).toEqual(["B", "included"]);
});
