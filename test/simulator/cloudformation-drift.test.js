import { expect, test } from "vitest";
import { fastClock } from "../support/clock.js";
import { getAtt, queue, topic, useStacks } from "./stacks.js";

const database = (Properties, rest) => ({
  Type: "AWS::RDS::DBInstance",
  Properties: { DBInstanceIdentifier: "orders", Engine: "postgres", ...Properties },
  ...rest,
});
const stackOf = (Resources) => ({ Resources: { Bystander: topic(), ...Resources } });

async function outcomeOf({ cloudControl }, call, input) {
  const { RequestToken } = (await cloudControl[call](input)).ProgressEvent;
  return (await cloudControl.getResourceRequestStatus({ RequestToken })).ProgressEvent;
}

function byHand(aws, call, logicalId, input) {
  const { type, identifier } = aws.real(logicalId);
  return outcomeOf(aws, call, { TypeName: type, Identifier: identifier, ...input });
}

const patch = (aws, logicalId, ...operations) =>
  byHand(aws, "updateResource", logicalId, { PatchDocument: JSON.stringify(operations) });

test("Cloud Control creates, reads, lists, patches and deletes a resource", async () => {
  const aws = await useStacks();
  const { cloudControl } = aws;
  const TypeName = "AWS::SQS::Queue";
  const create = () => outcomeOf(aws, "createResource", { TypeName, DesiredState: '{"QueueName":"jobs"}' });
  const { Identifier } = await create();
  const update = (path) =>
    outcomeOf(aws, "updateResource", {
      TypeName,
      Identifier,
      PatchDocument: JSON.stringify([{ op: "add", path, value: 5 }]),
    });
  expect(await create()).toMatchObject({ OperationStatus: "FAILED", ErrorCode: "AlreadyExists" });
  await update("/DelaySeconds");
  await expect(update("/QueueName")).rejects.toMatchObject({ name: "NotUpdatableException" });
  const { ResourceDescription } = await cloudControl.getResource({
    TypeName,
    Identifier: JSON.stringify({ QueueUrl: Identifier }),
  });
  expect(JSON.parse(ResourceDescription.Properties)).toMatchObject({
    QueueName: "jobs",
    DelaySeconds: 5,
    QueueUrl: Identifier,
  });
  expect((await cloudControl.listResources({ TypeName })).ResourceDescriptions).toEqual([
    ResourceDescription,
  ]);
  expect((await outcomeOf(aws, "deleteResource", { TypeName, Identifier })).OperationStatus).toBe("SUCCESS");
  expect((await outcomeOf(aws, "deleteResource", { TypeName, Identifier })).ErrorCode).toBe("NotFound");
  await expect(cloudControl.getResource({ TypeName, Identifier })).rejects.toMatchObject({
    name: "ResourceNotFoundException",
    $metadata: { httpStatusCode: 400 },
  });
});

test.each([
  ["AWS::IAM::Policy", "UnsupportedActionException"],
  ["Custom::Thing", "TypeNotFoundException"],
])("%s cannot be probed", async (TypeName, name) => {
  const { cloudControl } = await useStacks();
  await expect(cloudControl.getResource({ TypeName, Identifier: "any" })).rejects.toMatchObject({ name });
});

test("drift detection compares what the template sets, and leaves out the types that it cannot check", async () => {
  const aws = await useStacks();
  const { cloudFormation } = aws;
  await aws.deploy(
    "shop",
    stackOf({ Dead: topic(), Edited: queue({ DelaySeconds: 1 }), Policy: { Type: "AWS::IAM::Policy" } }),
  );
  await byHand(aws, "deleteResource", "Dead");
  await patch(aws, "Edited", { op: "replace", path: "/DelaySeconds", value: 9 });
  await patch(aws, "Bystander", { op: "add", path: "/DisplayName", value: "unseen" });
  const detection = await cloudFormation.detectStackDrift({ StackName: "shop" });
  expect(await cloudFormation.describeStackDriftDetectionStatus(detection)).toMatchObject({
    StackDriftStatus: "DRIFTED",
    DriftedStackResourceCount: 2,
  });
  expect(
    (await cloudFormation.describeStackResourceDrifts({ StackName: "shop" })).StackResourceDrifts.sort(
      (a, b) => a.LogicalResourceId.localeCompare(b.LogicalResourceId),
    ),
  ).toMatchObject([
    { LogicalResourceId: "Bystander", StackResourceDriftStatus: "IN_SYNC" },
    { LogicalResourceId: "Dead", StackResourceDriftStatus: "DELETED" },
    {
      LogicalResourceId: "Edited",
      PropertyDifferences: [
        { PropertyPath: "/DelaySeconds", ExpectedValue: "1", ActualValue: "9", DifferenceType: "NOT_EQUAL" },
      ],
    },
  ]);
  await expect(
    cloudFormation.detectStackResourceDrift({ StackName: "shop", LogicalResourceId: "Policy" }),
  ).rejects.toThrow(/not supported/);

  aws.setScenario({ driftSeconds: 3600 });
  const slow = await cloudFormation.detectStackDrift({ StackName: "shop" });
  expect((await cloudFormation.describeStackDriftDetectionStatus(slow)).DetectionStatus).toBe(
    "DETECTION_IN_PROGRESS",
  );
});

test("a service that ECS rolled back behind a green stack has drifted", async () => {
  const aws = await useStacks(
    {
      images: { bad: { pullError: true } },
      services: { Service: { afterRollback: "succeeds", trailSeconds: 0 } },
    },
    { clock: fastClock(100) },
  );
  const version = (Image) => ({
    Resources: {
      Cluster: { Type: "AWS::ECS::Cluster" },
      Task: {
        Type: "AWS::ECS::TaskDefinition",
        Properties: { Family: "web", ContainerDefinitions: [{ Name: "web", Image }] },
      },
      Service: {
        Type: "AWS::ECS::Service",
        Properties: {
          Cluster: { Ref: "Cluster" },
          TaskDefinition: { Ref: "Task" },
          DeploymentConfiguration: { DeploymentCircuitBreaker: { Enable: true, Rollback: true } },
        },
      },
    },
  });
  await aws.deploy("shop", version("good"));
  expect((await aws.deploy("shop", version("bad"))).StackStatus).toBe("UPDATE_COMPLETE");
  const { StackResourceDrift } = await aws.cloudFormation.detectStackResourceDrift({
    StackName: "shop",
    LogicalResourceId: "Service",
  });
  expect(StackResourceDrift.PropertyDifferences).toMatchObject([
    { PropertyPath: "/TaskDefinition", ActualValue: expect.stringMatching(/web:1$/) },
  ]);
  const probe = (Identifier) => aws.cloudControl.getResource({ TypeName: "AWS::ECS::Service", Identifier });
  const { physicalId } = aws.real("Service");
  await expect(probe(physicalId)).rejects.toMatchObject({ name: "ResourceNotFoundException" });
  expect((await probe(`${physicalId}|${aws.real("Cluster").name}`)).ResourceDescription.Properties).toContain(
    "web:1",
  );
});

test.each([
  ["the dead resource", { dead: { DeletionPolicy: "Retain" } }],
  ["its referrer", { referrer: { DeletionPolicy: "Retain" } }],
])("flipping the policy of %s fails on the attribute and rolls back", async (_, flips) => {
  const aws = await useStacks();
  const version = ({ dead, referrer }) =>
    stackOf({ Dead: queue({}, dead), Referrer: topic({ DisplayName: getAtt("Dead", "Arn") }, referrer) });
  await aws.deploy("shop", version({}));
  await byHand(aws, "deleteResource", "Dead");
  expect((await aws.deploy("shop", version(flips))).StackStatus).toBe("UPDATE_ROLLBACK_COMPLETE");
  expect(await aws.story("shop")).toContain("Referrer UPDATE_FAILED");
  expect(await aws.reasons("shop")).toContain("Unable to retrieve Arn attribute for AWS::SQS::Queue");
});

test("a dead resource goes unnoticed until it is updated, and then the rollback sticks too", async () => {
  const aws = await useStacks();
  const version = (DelaySeconds, more) => ({
    ...stackOf({ Dead: queue({ DelaySeconds }), ...more }),
    Outputs: { Arn: { Value: getAtt("Dead", "Arn") } },
  });
  await aws.deploy("shop", version(1));
  await byHand(aws, "deleteResource", "Dead");
  expect((await aws.deploy("shop", version(1, { New: topic() }))).StackStatus).toBe("UPDATE_COMPLETE");
  expect(aws.real("Dead")).toBeUndefined();
  expect((await aws.deploy("shop", version(2))).StackStatus).toBe("UPDATE_ROLLBACK_FAILED");
  await aws.cloudFormation.continueUpdateRollback({ StackName: "shop", ForceRollback: true });
  expect((await aws.settled("shop")).StackStatus).toBe("UPDATE_ROLLBACK_COMPLETE");
});

test("removing a dead resource deletes whatever has taken its name", async () => {
  const aws = await useStacks();
  await aws.deploy("shop", stackOf({ Dead: queue({ QueueName: "jobs" }) }));
  await byHand(aws, "deleteResource", "Dead");
  await outcomeOf(aws, "createResource", {
    TypeName: "AWS::SQS::Queue",
    DesiredState: '{"QueueName":"jobs"}',
  });
  await aws.deploy("shop", stackOf({}));
  expect(aws.resources().map(({ logicalId }) => logicalId)).toEqual(["Bystander"]);
});

test("a removed database leaves a snapshot, and a new one is empty unless it names it", async () => {
  const aws = await useStacks();
  await aws.deploy("shop", stackOf({ Db: database() }));
  const [bystander, original] = [aws.real("Bystander"), aws.real("Db")];
  await aws.deploy("shop", stackOf({}));
  const [{ DBSnapshotIdentifier }] = (await aws.rds.describeDBSnapshots({ DBInstanceIdentifier: "orders" }))
    .DBSnapshots;
  expect(aws.snapshots()).toMatchObject([{ id: DBSnapshotIdentifier, sourceCreated: original.created }]);
  await expect(aws.rds.describeDBSnapshots({ DBSnapshotIdentifier: "other" })).rejects.toMatchObject({
    name: "DBSnapshotNotFoundFault",
  });

  await aws.deploy("shop", stackOf({ Db: database({ DBSnapshotIdentifier: "other" }) }));
  expect(await aws.reasons("shop")).toContain("DBSnapshot not found: other");
  await aws.deploy("shop", stackOf({ Db: database({ DBSnapshotIdentifier }) }));
  expect(aws.real("Db").restoredFrom).toBe(DBSnapshotIdentifier);
  expect(aws.real("Db").created).toBeGreaterThan(original.generation);
  expect(aws.real("Bystander")).toEqual(bystander);

  await aws.deploy("shop", stackOf({ Db: database() }));
  expect(await aws.reasons("shop")).toContain("custom-named resource requires replacing");
});

test("a cluster gets a snapshot, and its instance, a replica and a dead database get none", async () => {
  const aws = await useStacks();
  const named = (DBInstanceIdentifier, more) =>
    database({ DBInstanceIdentifier, ...more }, { DeletionPolicy: "Snapshot" });
  await aws.deploy("shop", {
    Resources: {
      Cluster: { Type: "AWS::RDS::DBCluster", Properties: { DBClusterIdentifier: "aurora" } },
      Member: named("member", { DBClusterIdentifier: { Ref: "Cluster" } }),
      Replica: named("replica", { SourceDBInstanceIdentifier: "dead" }),
      Dead: named("dead"),
    },
  });
  await byHand(aws, "deleteResource", "Dead");
  expect((await aws.destroy("shop")).StackStatus).toBe("DELETE_COMPLETE");
  expect((await aws.rds.describeDBSnapshots({})).DBSnapshots).toEqual([]);
  expect((await aws.rds.describeDBClusterSnapshots({})).DBClusterSnapshots).toMatchObject([
    { DBClusterIdentifier: "aurora", Status: "available" },
  ]);
});

test("the replacement policy decides the old copy's fate, and a scenario decides a conditional replacement", async () => {
  const aws = await useStacks({ resources: { Db: { replace: true } } });
  const version = (Engine) =>
    stackOf({
      Db: database({ DBInstanceIdentifier: undefined, Engine }, { UpdateReplacePolicy: "Snapshot" }),
    });
  await aws.deploy("shop", version("mysql"));
  const { physicalId } = aws.real("Db");
  expect((await aws.plan("shop", version("postgres"))).Changes[0].ResourceChange.Replacement).toBe(
    "Conditional",
  );
  await aws.deploy("shop", version("postgres"));
  expect(aws.snapshots()).toMatchObject([{ sourceId: physicalId }]);
});

test("deletion protection, even set by hand, leaves an orphan that holds the name", async () => {
  const aws = await useStacks();
  await aws.deploy("shop", stackOf({ Db: database() }));
  await patch(aws, "Db", { op: "add", path: "/DeletionProtection", value: true });
  expect((await aws.deploy("shop", stackOf({}))).StackStatusReason).toContain("could not be deleted");
  expect(aws.snapshots()).toEqual([]);
  await aws.deploy("shop", stackOf({ Db: database() }));
  expect(await aws.reasons("shop")).toContain("'orders' already exists");
});

test("an ordinary change set leaves drift alone, and a drift-aware one puts it back", async () => {
  const aws = await useStacks();
  const template = stackOf({ Queue: queue({ DelaySeconds: 1 }) });
  await aws.deploy("shop", template);
  await patch(aws, "Queue", { op: "replace", path: "/DelaySeconds", value: 9 });
  expect((await aws.plan("shop", template)).Status).toBe("FAILED");
  await aws.deploy("shop", template, { DeploymentMode: "REVERT_DRIFT" });
  expect(aws.real("Queue").properties).toEqual({ DelaySeconds: 1 });
});
