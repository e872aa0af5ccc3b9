import { expect, test } from "vitest";
import { useSimulator, withClients } from "../support/simulator.js";

const STAGING = "cdk-hnb659fds-assets-123456789012-us-east-1";

async function assume(simulator, name) {
  const { Credentials } = await simulator.sts.assumeRole({
    RoleArn: `arn:aws:iam::123456789012:role/cdk-hnb659fds-${name}-role-123456789012-us-east-1`,
    RoleSessionName: "test",
  });
  const credentials = {
    accessKeyId: Credentials.AccessKeyId,
    secretAccessKey: Credentials.SecretAccessKey,
    sessionToken: Credentials.SessionToken,
  };
  return withClients({ url: simulator.url }, { credentials });
}

const errorName = (call) =>
  call.then(
    () => "none",
    (error) => error.name,
  );

test.each([
  ["eu-west-1", "aws"],
  ["cn-north-1", "aws-cn"],
  ["us-gov-west-1", "aws-us-gov"],
])("a caller in %s is in account 123456789012 of partition %s", async (region, partition) => {
  const { sts } = withClients({ url: (await useSimulator()).url }, { region });
  const { Account, Arn } = await sts.getCallerIdentity({});
  expect([Account, Arn.split(":")[1]]).toEqual(["123456789012", partition]);
});

test("an assumed role is the caller, and a role in another account cannot be assumed", async () => {
  const simulator = await useSimulator();
  const { sts } = await assume(simulator, "deploy");
  expect((await sts.getCallerIdentity({})).Arn).toMatch(/:assumed-role\/cdk-hnb659fds-deploy-role-.*\/test$/);
  const foreign = { RoleArn: "arn:aws:iam::999999999999:role/other", RoleSessionName: "test" };
  expect(await errorName(simulator.sts.assumeRole(foreign))).toBe("AccessDenied");
});

test.each([
  ["deploy", { readEcs: "AccessDeniedException", readVersion: "none", upload: "AccessDenied" }],
  ["lookup", { readEcs: "ClusterNotFoundException", readVersion: "none", upload: "AccessDenied" }],
  [
    "file-publishing",
    { readEcs: "AccessDeniedException", readVersion: "AccessDeniedException", upload: "none" },
  ],
])("the CDK's %s role has its default permissions", async (role, expected) => {
  const { ecs, ssm, s3 } = await assume(await useSimulator(), role);
  expect({
    readEcs: await errorName(ecs.describeServices({ services: ["web"] })),
    readVersion: await errorName(ssm.getParameter({ Name: "/cdk-bootstrap/hnb659fds/version" })),
    upload: await errorName(s3.putObject({ Bucket: STAGING, Key: "a", Body: "a" })),
  }).toEqual(expected);
});

test("a denied action gets its protocol's own error, which names it", async () => {
  const { ecs, logs, s3, sts } = await useSimulator({
    deny: ["ecs:DescribeServices", "logs:*", "s3:GetObject", "sts:*"],
  });
  await expect(ecs.describeServices({ services: ["web"] })).rejects.toMatchObject({
    name: "AccessDeniedException",
    message: expect.stringContaining("is not authorized to perform: ecs:DescribeServices"),
  });
  expect(await errorName(ecs.listTasks({}))).toBe("ClusterNotFoundException");
  expect(await errorName(logs.getLogEvents({ logGroupName: "g", logStreamName: "s" }))).toBe(
    "AccessDeniedException",
  );
  await expect(s3.headObject({ Bucket: STAGING, Key: "a" })).rejects.toMatchObject({
    $metadata: { httpStatusCode: 403 },
  });
  expect(
    await errorName(sts.assumeRole({ RoleArn: "arn:aws:iam::123456789012:role/a", RoleSessionName: "test" })),
  ).toBe("AccessDenied");
  expect(await errorName(sts.getCallerIdentity({}))).toBe("none");
});
