import { typeFacts } from "../../template/type-facts.ts";

/** Common types that have an identifier but that Cloud Control cannot read. */
const WITHOUT_READ_HANDLER = new Set([
  "AWS::CloudFormation::CustomResource",
  "AWS::CloudFormation::Macro",
  "AWS::CloudFormation::WaitCondition",
  "AWS::CloudFormation::WaitConditionHandle",
  "AWS::IAM::AccessKey",
  "AWS::IAM::Policy",
  "AWS::IAM::UserToGroupAddition",
  "AWS::Route53::RecordSetGroup",
  "AWS::SNS::TopicPolicy",
  "AWS::SQS::QueuePolicy",
]);

export const canBeRead = (type: string) =>
  typeFacts(type).identifiers.length > 0 && !WITHOUT_READ_HANDLER.has(type);
