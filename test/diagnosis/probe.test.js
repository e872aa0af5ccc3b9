import { expect, test } from "vitest";
import { runAwsOperation } from "../../src/aws/operation.ts";
import { identifierFor } from "../../src/diagnosis/identifiers.ts";
import { probeResource } from "../../src/diagnosis/probe.ts";
import { topic } from "../support/stacks.js";
import { database, orders, queue, useTroubledAccount, webApp } from "./account.js";

const probe = ({ url }, resourceType, physicalId) =>
  runAwsOperation({ endpointUrl: url }, ({ aws }) => probeResource(aws, { resourceType, physicalId }));

test("a resource is present until it is deleted, and absent afterwards", async () => {
  const account = await useTroubledAccount();
  const plain = [
    "S3::Bucket",
    "SecretsManager::Secret",
    "KMS::Key",
    "Logs::LogGroup",
    "EC2::VPC",
    "RDS::DBCluster",
  ];
  const Resources = {
    ...Object.fromEntries(plain.map((type, index) => [`Plain${index}`, { Type: `AWS::${type}` }])),
    ...webApp("good").Resources,
    ...{ Db: database(), Orders: orders(), Jobs: queue(), News: topic() },
  };
  await account.given({ Resources });
  for (const { logicalId, type, physicalId } of account.resources().reverse()) {
    if (!logicalId) continue;
    expect([type, (await probe(account, type, physicalId)).state]).toEqual([type, "present"]);
    await account.deleteByHand(logicalId);
    expect([type, (await probe(account, type, physicalId)).state]).toEqual([type, "absent"]);
  }
});

test.each([
  ["AWS::Events::Rule", "nightly"],
  ["AWS::EC2::SecurityGroup", "named-without-a-vpc"],
  ["AWS::ECS::Service", "arn:aws:ecs:us-east-1:123456789012:service/old-format"],
  ["AWS::SQS::Queue", "a-name-not-a-url"],
  ["AWS::RDS::DBInstance", "arn:aws:rds:us-east-1:123456789012:db:shop"],
  ["AWS::S3::Bucket", undefined],
  ["Custom::Thing", "x"],
  ["constructor", "x"],
])(
  "%s with the id %s is unknown without a call, since a wrong identifier reads as not found",
  async (type, id) => {
    const account = await useTroubledAccount();
    expect((await probe(account, type, id)).state).toBe("unknown");
    expect(account.requests).toEqual([]);
  },
);

test("a denied probe is unknown, not absent", async () => {
  const account = await useTroubledAccount({ deny: ["cloudformation:GetResource"] });
  expect(await probe(account, "AWS::S3::Bucket", "gone")).toMatchObject({
    state: "unknown",
    reason: expect.stringContaining("denied"),
  });
});

test("identifiers follow the schema's keys", () => {
  const ServiceArn = "arn:aws:ecs:us-east-1:123456789012:service/shop/web";
  expect(identifierFor("AWS::ECS::Service", ServiceArn)).toEqual({ ServiceArn, Cluster: "shop" });
  expect(identifierFor("AWS::S3::Bucket", "logs")).toEqual({ BucketName: "logs" });
  expect(identifierFor("AWS::Logs::LogStream", "group|one")).toEqual({
    LogGroupName: "group",
    LogStreamName: "one",
  });
  expect(identifierFor("AWS::Logs::LogStream", "one")).toBeUndefined();
  expect(identifierFor("Custom::Thing", "x")).toBeUndefined();
});
