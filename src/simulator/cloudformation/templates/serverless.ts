import { own } from "../../../core/data.ts";
import type { Json, JsonObject, Resource, Template } from "../../../template/template.ts";
import { asObject } from "../../cloud-control/values.ts";
import { NESTED_STACK } from "../model.ts";

const PLAIN_TYPES: Record<string, string> = {
  "AWS::Serverless::Api": "AWS::ApiGateway::RestApi",
  "AWS::Serverless::HttpApi": "AWS::ApiGatewayV2::Api",
  "AWS::Serverless::LayerVersion": "AWS::Lambda::LayerVersion",
  "AWS::Serverless::SimpleTable": "AWS::DynamoDB::Table",
  "AWS::Serverless::StateMachine": "AWS::StepFunctions::StateMachine",
};

const LAMBDA_TRUST = {
  Version: "2012-10-17",
  Statement: [
    { Action: ["sts:AssumeRole"], Effect: "Allow", Principal: { Service: ["lambda.amazonaws.com"] } },
  ],
};

/** The outline of the serverless transform: a function gains a role, and events and policies are dropped. */
export function expandServerless({ Globals, ...template }: Template & { Globals?: JsonObject }): Template {
  const expanded = Object.entries(template.Resources ?? {}).flatMap(([logicalId, resource]) =>
    Object.entries(expand(logicalId, resource, asObject(Globals?.Function))),
  );
  return { ...template, Resources: Object.fromEntries(expanded) };
}

function expand(
  logicalId: string,
  resource: Resource,
  functionDefaults: JsonObject,
): Record<string, Resource> {
  if (resource?.Type === "AWS::Serverless::Function")
    return expandFunction(logicalId, resource, functionDefaults);
  if (resource?.Type === "AWS::Serverless::Application") {
    const { Location = "", ...rest } = resource.Properties ?? {};
    return {
      [logicalId]: { ...resource, Type: NESTED_STACK, Properties: { ...rest, TemplateURL: Location } },
    };
  }
  const Type = own(PLAIN_TYPES, resource?.Type);
  return { [logicalId]: Type ? { ...resource, Type } : resource };
}

function expandFunction(
  logicalId: string,
  resource: Resource,
  defaults: JsonObject,
): Record<string, Resource> {
  const {
    CodeUri,
    InlineCode,
    Events: _events,
    Policies: _policies,
    ...rest
  } = { ...defaults, ...resource.Properties };
  const roleId = `${logicalId}Role`;
  const Properties = { Code: codeOf(CodeUri, InlineCode), Role: { "Fn::GetAtt": [roleId, "Arn"] }, ...rest };
  const lambda = { [logicalId]: { ...resource, Type: "AWS::Lambda::Function", Properties } };
  if (rest.Role) return lambda;
  const role = { Type: "AWS::IAM::Role", Properties: { AssumeRolePolicyDocument: LAMBDA_TRUST } };
  return { ...lambda, [roleId]: { ...role, Condition: resource.Condition } };
}

function codeOf(uri: Json | undefined, inline: Json | undefined): Json {
  if (inline) return { ZipFile: inline };
  const [, S3Bucket, S3Key] = /^s3:\/\/([^/]+)\/(.+)/.exec(String(uri)) ?? [];
  return S3Bucket && S3Key ? { S3Bucket, S3Key } : asObject(uri);
}
