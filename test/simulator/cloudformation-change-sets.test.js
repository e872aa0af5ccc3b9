import { expect, test } from "vitest";
import { getAtt, queue, topic, until, useStacks } from "./stacks.js";

const one = (DisplayName, rest) => ({ Resources: { Topic: topic({ DisplayName }, rest) } });
const changesOf = ({ Changes }) =>
  Object.fromEntries(Changes.map(({ ResourceChange }) => [ResourceChange.LogicalResourceId, ResourceChange]));
const nested = (TemplateURL, Parameters) => ({
  Type: "AWS::CloudFormation::Stack",
  Properties: { TemplateURL, Parameters },
});

test("an edit in place ripples to readers of its attributes, which the view with values hides", async () => {
  const aws = await useStacks();
  const version = (DelaySeconds) => ({
    Resources: {
      Queue: queue({ DelaySeconds }),
      Named: topic({ TopicName: getAtt("Queue", "QueueName") }),
      Referrer: topic({ DisplayName: { Ref: "Queue" } }),
    },
  });
  await aws.deploy("shop", version(1));
  const before = aws.real("Named");
  const plan = await aws.plan("shop", version(2));
  expect(Object.keys(changesOf(plan))).toEqual(["Named", "Queue"]);
  expect(changesOf(plan).Named).toMatchObject({
    Replacement: "Conditional",
    Details: [{ ChangeSource: "ResourceAttribute", Evaluation: "Dynamic", CausingEntity: "Queue.QueueName" }],
  });
  const detailed = await aws.cloudFormation.describeChangeSet({
    ChangeSetName: plan.ChangeSetId,
    IncludePropertyValues: true,
  });
  expect(Object.keys(changesOf(detailed))).toEqual(["Queue"]);
  await aws.deploy("shop", version(2));
  expect(aws.real("Named")).toEqual(before);
});

test("a policy edit alone is a change that writes nothing, or no change at all where the scenario says so", async () => {
  const aws = await useStacks({ ignorePolicyEdits: true });
  await aws.deploy("shop", one("a"));
  const before = aws.resources();
  const retained = one("a", { DeletionPolicy: "Retain" });
  expect((await aws.plan("shop", retained)).Status).toBe("FAILED");
  aws.setScenario({});
  expect(changesOf(await aws.plan("shop", retained)).Topic).toMatchObject({
    Replacement: "False",
    Scope: ["DeletionPolicy"],
  });
  await aws.deploy("shop", retained);
  expect(aws.resources()).toEqual(before);
  expect(changesOf(await aws.plan("shop", { Resources: { Other: topic() } })).Topic.PolicyAction).toBe(
    "Retain",
  );
});

test("a change of outputs alone is executable with no changes listed, and one of the description is not", async () => {
  const aws = await useStacks();
  await aws.deploy("shop", one("a"));
  expect(await aws.plan("shop", { ...one("a"), Outputs: { Note: { Value: "x" } } })).toMatchObject({
    ExecutionStatus: "AVAILABLE",
    Changes: [],
  });
  expect((await aws.plan("shop", { ...one("a"), Description: "new" })).Status).toBe("FAILED");
});

test("losing a race is OBSOLETE after an UpdateStack, and not found after another change set", async () => {
  const aws = await useStacks();
  const execute = ({ ChangeSetId }) => aws.cloudFormation.executeChangeSet({ ChangeSetName: ChangeSetId });
  await aws.deploy("shop", one("a"));
  const plan = await aws.plan("shop", one("b"));
  await aws.cloudFormation.updateStack({ StackName: "shop", TemplateBody: JSON.stringify(one("c")) });
  await aws.settled("shop");
  await expect(execute(plan)).rejects.toMatchObject({
    name: "InvalidChangeSetStatusException",
    message: expect.stringContaining("[OBSOLETE]"),
  });
  await aws.deploy("shop", one("d"));
  await expect(execute(plan)).rejects.toMatchObject({ name: "ChangeSetNotFoundException" });
  expect((await aws.cloudFormation.listChangeSets({ StackName: "shop" })).Summaries).toEqual([]);
});

test("a repeated creation with the same token gives the same change set, and a repeated execution is refused", async () => {
  const aws = await useStacks();
  const plan = (ClientToken) => aws.plan("shop", one("a"), { ChangeSetName: "same", ClientToken });
  const { ChangeSetId } = await plan("first");
  expect((await plan("first")).ChangeSetId).toBe(ChangeSetId);
  await expect(plan("second")).rejects.toMatchObject({ name: "AlreadyExistsException" });
  const execute = () =>
    aws.cloudFormation.executeChangeSet({ ChangeSetName: ChangeSetId, ClientRequestToken: "go" });
  await execute();
  await expect(execute()).rejects.toMatchObject({ name: "TokenAlreadyExistsException" });
});

test("a change set that is still being created can be neither executed nor deleted", async () => {
  const aws = await useStacks({ changeSetSeconds: 3600 });
  const plan = await aws.plan("shop", one("a"));
  expect(plan).toMatchObject({ Status: "CREATE_IN_PROGRESS", ExecutionStatus: "UNAVAILABLE", Changes: [] });
  for (const call of ["executeChangeSet", "deleteChangeSet"])
    await expect(aws.cloudFormation[call]({ ChangeSetName: plan.ChangeSetId })).rejects.toThrow(
      /CREATE_IN_PROGRESS/,
    );
});

test("an untouched nested stack is listed as Automatic, and only its own change set tells whether it changes", async () => {
  const aws = await useStacks();
  const url = await aws.upload("child.json", one("a"));
  const parent = (DelaySeconds) => ({ Resources: { Child: nested(url), Queue: queue({ DelaySeconds }) } });
  const childChanges = async () => {
    const { Child } = changesOf(await aws.plan("shop", parent(2), { IncludeNestedStacks: true }));
    expect(Child.Details).toMatchObject([{ ChangeSource: "Automatic", Evaluation: "Dynamic" }]);
    return changesOf(await aws.cloudFormation.describeChangeSet({ ChangeSetName: Child.ChangeSetId }));
  };
  await aws.deploy("shop", parent(1));
  expect(Object.keys(changesOf(await aws.plan("shop", parent(1))))).toEqual(["Child"]);
  expect((await aws.plan("shop", parent(1), { IncludeNestedStacks: true })).Status).toBe("FAILED");
  expect(await childChanges()).toEqual({});
  await aws.upload("child.json", { Resources: { Other: topic() } });
  expect(await childChanges()).toMatchObject({ Topic: { Action: "Remove" }, Other: { Action: "Add" } });
});

test("a name that is taken fails the creation, or the change set where the account validates early", async () => {
  const aws = await useStacks();
  const template = { Resources: { Queue: queue({ QueueName: "jobs" }) } };
  await aws.deploy("first", template);
  const before = aws.resources();
  expect((await aws.deploy("second", template)).StackStatus).toBe("ROLLBACK_COMPLETE");
  expect(await aws.reasons("second")).toContain("'jobs' already exists");
  expect(aws.resources()).toEqual(before);

  aws.setScenario({ earlyValidation: true });
  const plan = await aws.plan("third", template);
  expect(plan.StatusReason).toContain("AWS::EarlyValidation::ResourceExistenceCheck");
  const { OperationEvents } = await aws.cloudFormation.describeEvents({
    ChangeSetName: plan.ChangeSetId,
    Filters: { FailedEvents: true },
  });
  expect(OperationEvents).toMatchObject([
    { LogicalResourceId: "Queue", ValidationName: "NAME_CONFLICT_VALIDATION" },
  ]);
  expect((await aws.plan("third", template, { DisableValidation: true })).Status).toBe("CREATE_COMPLETE");
});

async function withOrphan() {
  const aws = await useStacks();
  const Group = {
    Type: "AWS::Logs::LogGroup",
    Properties: { LogGroupName: "kept" },
    DeletionPolicy: "Retain",
  };
  await aws.deploy("old", { Resources: { Group } });
  await aws.deploy("shop", one("a"));
  const importing = (LogGroupName = "kept") => ({
    ChangeSetType: "IMPORT",
    ResourcesToImport: [
      { ResourceType: Group.Type, LogicalResourceId: "Group", ResourceIdentifier: { LogGroupName } },
    ],
  });
  return { aws, Group, importing, template: { Resources: { ...one("a").Resources, Group } } };
}

test("an import adopts a resource that exists and has no stack, without touching it", async () => {
  const { aws, importing, template } = await withOrphan();
  expect((await aws.plan("shop", template, importing())).StatusReason).toContain("already exists in stack");
  await aws.destroy("old");
  expect((await aws.plan("shop", template, importing("other"))).StatusReason).toContain("was not found");
  const before = aws.resources();
  expect(changesOf(await aws.plan("shop", template, importing()))).toMatchObject({
    Group: { Action: "Import", PhysicalResourceId: "kept" },
  });
  expect((await aws.deploy("shop", template, importing())).StackStatus).toBe("IMPORT_COMPLETE");
  expect(aws.resources()).toEqual(before);
  expect((await aws.plan("shop", template)).Status).toBe("FAILED");
});

test("an import may do nothing else", async () => {
  const { aws, Group, importing, template } = await withOrphan();
  await aws.destroy("old");
  const refusal = (body, input) => expect(aws.plan("shop", body, { ...importing(), ...input })).rejects;
  await refusal({ Resources: { ...one("b").Resources, Group } }).toThrow(/modified resources \[Topic\]/);
  await refusal({ ...template, Outputs: { Note: { Value: "x" } } }).toThrow(
    /cannot modify or add \[Outputs\]/,
  );
  await refusal(template, { Tags: [{ Key: "a", Value: "b" }] }).toThrow(/cannot modify or add \[Tags\]/);
  await refusal({
    Resources: { ...template.Resources, Group: { ...Group, DeletionPolicy: undefined } },
  }).toThrow(/must have DeletionPolicy/);
});

test("an import that fails lets go of the resource, and ImportExistingResources adopts it by name", async () => {
  const { aws, importing, template } = await withOrphan();
  await aws.destroy("old");
  const before = aws.resources();
  aws.setScenario({ resources: { Group: { fail: ["create"], times: 1 } } });
  expect((await aws.deploy("shop", template, importing())).StackStatus).toBe("IMPORT_ROLLBACK_COMPLETE");
  await aws.start("shop", template, { ImportExistingResources: true });
  await until(async () => (await aws.story("shop")).includes("Group IMPORT_COMPLETE"));
  expect((await aws.settled("shop")).StackStatus).toBe("UPDATE_COMPLETE");
  expect(aws.resources()).toEqual(before);
});

test("early validation warns of a bucket that the cleanup then fails to delete", async () => {
  const aws = await useStacks({ earlyValidation: true });
  await aws.deploy("shop", { Resources: { ...one("a").Resources, Bucket: { Type: "AWS::S3::Bucket" } } });
  await aws.s3.putObject({ Bucket: aws.real("Bucket").name, Key: "kept", Body: "data" });
  const { ChangeSetId } = await aws.plan("shop", one("a"));
  const { OperationEvents } = await aws.cloudFormation.describeEvents({ ChangeSetName: ChangeSetId });
  expect(OperationEvents).toMatchObject([
    { ValidationName: "BUCKET_EMPTINESS_VALIDATION", ValidationFailureMode: "WARN" },
  ]);
  expect((await aws.deploy("shop", one("a"))).StackStatusReason).toContain("could not be deleted");
});

test("a template that nests itself fails", async () => {
  const aws = await useStacks({ resourceSeconds: 0 });
  const template = { Resources: { Child: nested(await aws.upload("self.json", {})) } };
  await aws.upload("self.json", template);
  expect((await aws.plan("shop", template, { IncludeNestedStacks: true })).Status).toBe("FAILED");
  expect((await aws.deploy("shop", template)).StackStatus).toBe("ROLLBACK_COMPLETE");
});
