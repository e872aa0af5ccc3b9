import fc from "fast-check";
import { expect, test } from "vitest";
import { fastClock } from "../support/clock.js";
import { allPages, getAtt, queue, topic, until, useStacks } from "./stacks.js";

/** Topics that each show `version`. */
const topics = (version, ...ids) => ({
  Resources: Object.fromEntries(ids.map((id) => [id, topic({ DisplayName: version })])),
});
const nested = (TemplateURL, Parameters) => ({
  Type: "AWS::CloudFormation::Stack",
  Properties: { TemplateURL, Parameters },
});
const shown = (aws) =>
  Object.fromEntries(aws.resources().map(({ logicalId, properties }) => [logicalId, properties.DisplayName]));
const happens = (aws, name, line) => until(async () => (await aws.story(name)).includes(line));

test("a failed update cancels its siblings, puts back what it touched and deletes what it made", async () => {
  const aws = await useStacks();
  await aws.deploy("shop", topics("1", "Bad", "Slow"));
  aws.setScenario({
    resources: {
      Bad: { fail: ["update"], reason: "No capacity" },
      Slow: { hang: ["update"] },
      New: { seconds: 0 },
    },
  });
  const next = topics("2", "Bad", "Slow", "New");
  next.Resources.Bad.DependsOn = "New";
  const stack = await aws.deploy("shop", next, {}, { ClientRequestToken: "mine" });
  const story = await aws.story("shop");
  expect(
    story
      .slice(story.indexOf("Bad UPDATE_FAILED"))
      .filter((line) => !/^(Bad|Slow) UPDATE_(IN|COM)/.test(line)),
  ).toEqual([
    "Bad UPDATE_FAILED",
    "Slow UPDATE_FAILED",
    "shop UPDATE_ROLLBACK_IN_PROGRESS",
    "shop UPDATE_ROLLBACK_COMPLETE_CLEANUP_IN_PROGRESS",
    "New DELETE_IN_PROGRESS",
    "New DELETE_COMPLETE",
    "shop UPDATE_ROLLBACK_COMPLETE",
  ]);
  expect(await aws.reasons("shop")).toContain(
    "No capacity\nResource update cancelled\nThe following resource(s) failed to update: [Bad, Slow]. ",
  );
  expect(shown(aws)).toEqual({ Bad: "1", Slow: "1" });
  const ours = (await aws.events("shop")).filter((event) => event.ClientRequestToken === "mine");
  expect(ours).toHaveLength(story.length);
  expect(new Set(ours.map((event) => event.OperationId))).toEqual(
    new Set(stack.LastOperations.map((each) => each.OperationId)),
  );
  expect(stack.LastOperations).toHaveLength(2);
});

test("a rollback goes back to the replaced resource and deletes its replacement", async () => {
  const aws = await useStacks({ resources: { Topic: { fail: ["update"] } } });
  const version = (QueueName) => ({
    Resources: { Queue: queue({ QueueName }), Topic: topic({ DisplayName: { Ref: "Queue" } }) },
  });
  await aws.deploy("shop", version("old"));
  const before = aws.real("Queue");
  expect((await aws.deploy("shop", version("new"))).StackStatus).toBe("UPDATE_ROLLBACK_COMPLETE");
  expect(aws.resources().filter(({ logicalId }) => logicalId === "Queue")).toEqual([before]);
});

test("a resource with a pinned name cannot be replaced", async () => {
  const aws = await useStacks();
  const version = (FifoTopic) => ({ Resources: { Topic: topic({ TopicName: "news", FifoTopic }) } });
  await aws.deploy("shop", version(false));
  const before = aws.resources();
  expect((await aws.deploy("shop", version(true))).StackStatus).toBe("UPDATE_ROLLBACK_COMPLETE");
  expect(await aws.reasons("shop")).toContain("custom-named resource requires replacing. Rename news");
  expect(aws.resources()).toEqual(before);
});

test.each([
  [undefined, "DELETE_FAILED", ["Gone", "Kept"]],
  [2, "DELETE_COMPLETE", ["Kept"]],
])(
  "a cleanup tries three times and cannot fail the update (failing %s times)",
  async (times, last, survivors) => {
    const aws = await useStacks({ resources: { Gone: { fail: ["delete"], times } } });
    await aws.deploy("shop", topics("1", "Gone", "Kept"));
    const stack = await aws.deploy("shop", topics("1", "Kept"));
    const outcomes = (await aws.story("shop")).filter((line) => /^Gone DELETE_[FC]/.test(line));
    expect(outcomes).toEqual(["Gone DELETE_FAILED", "Gone DELETE_FAILED", `Gone ${last}`]);
    expect(stack.StackStatus).toBe("UPDATE_COMPLETE");
    expect(/could not be deleted/.test(stack.StackStatusReason)).toBe(times === undefined);
    expect(Object.keys(shown(aws))).toEqual(survivors);
    expect(
      (await aws.cloudFormation.listStackResources({ StackName: "shop" })).StackResourceSummaries,
    ).toHaveLength(1);
  },
);

test("a failed create keeps what is retained, except on create", async () => {
  const aws = await useStacks({ resources: { Bad: { fail: ["create"] } } });
  const Resources = {
    Kept: topic({}, { DeletionPolicy: "Retain" }),
    Waived: topic({}, { DeletionPolicy: "RetainExceptOnCreate" }),
    Bad: topic({}, { DependsOn: ["Kept", "Waived"] }),
  };
  expect((await aws.deploy("shop", { Resources })).StackStatus).toBe("ROLLBACK_COMPLETE");
  expect(Object.keys(shown(aws))).toEqual(["Kept"]);
  await expect(aws.plan("shop", { Resources })).rejects.toThrow(
    /is in ROLLBACK_COMPLETE state and can not be updated/,
  );
});

test("only an update can be cancelled, and what it cuts short fails after the rollback has begun", async () => {
  const aws = await useStacks({ resources: { Slow: { hang: ["update"] } } });
  const cancel = () => aws.cloudFormation.cancelUpdateStack({ StackName: "shop" });
  await aws.deploy("shop", topics("1", "Slow"));
  await expect(cancel()).rejects.toThrow(/cannot be called from current stack status/);
  await aws.start("shop", topics("2", "Slow"));
  await happens(aws, "shop", "Slow UPDATE_IN_PROGRESS");
  await expect(aws.destroy("shop")).rejects.toThrow(/cannot be deleted while in status UPDATE_IN_PROGRESS/);
  await cancel();
  expect((await aws.settled("shop")).StackStatus).toBe("UPDATE_ROLLBACK_COMPLETE");
  expect((await aws.story("shop")).slice(0, 2)).toEqual([
    "shop UPDATE_ROLLBACK_IN_PROGRESS",
    "Slow UPDATE_FAILED",
  ]);
});

test("deleting a stack cuts its creation short", async () => {
  const aws = await useStacks({ resources: { Slow: { hang: ["create"] } } });
  await aws.start("shop", topics("1", "Slow"));
  await happens(aws, "shop", "Slow CREATE_IN_PROGRESS");
  expect((await aws.destroy("shop")).StackStatus).toBe("DELETE_COMPLETE");
  expect(aws.resources()).toEqual([]);
});

test("a cleanup hangs until the scenario lets it go, and a silent custom resource times out", async () => {
  const resources = { Gone: { hang: ["delete"] }, Custom: { hang: ["create"] } };
  const aws = await useStacks({ resources }, { clock: fastClock(1000) });
  await aws.deploy("shop", topics("1", "Gone", "Kept"));
  await aws.start("shop", topics("1", "Kept"));
  await aws.deploy("custom", {
    Resources: { Custom: { Type: "Custom::Thing", Properties: { ServiceToken: "arn", ServiceTimeout: 60 } } },
  });
  expect(await aws.reasons("custom")).toContain("did not receive a response from your Custom Resource");
  expect((await aws.describe("shop")).StackStatus).toBe("UPDATE_COMPLETE_CLEANUP_IN_PROGRESS");
  aws.setScenario({});
  expect((await aws.settled("shop")).StackStatus).toBe("UPDATE_COMPLETE");
});

test("with rollback off a failed update waits, to be updated again or rolled back", async () => {
  const aws = await useStacks({ resources: { Bad: { fail: ["update"], times: 2 } } });
  const version = (name) => ({
    Resources: {
      Good: topic({ DisplayName: name }),
      Bad: topic({ DisplayName: name }, { DependsOn: "Good" }),
    },
  });
  const attempt = async () =>
    (await aws.deploy("shop", version("2"), {}, { DisableRollback: true })).StackStatus;
  await aws.deploy("shop", version("1"));
  expect([await attempt(), shown(aws)]).toEqual(["UPDATE_FAILED", { Good: "2", Bad: "1" }]);
  await aws.cloudFormation.rollbackStack({ StackName: "shop" });
  expect([(await aws.settled("shop")).StackStatus, shown(aws)]).toEqual([
    "UPDATE_ROLLBACK_COMPLETE",
    { Good: "1", Bad: "1" },
  ]);
  expect([await attempt(), await attempt(), shown(aws)]).toEqual([
    "UPDATE_FAILED",
    "UPDATE_COMPLETE",
    { Good: "2", Bad: "2" },
  ]);
});

test("with rollback off a replacement fails, and the stack then takes no update with rollback on", async () => {
  const aws = await useStacks();
  const version = (QueueName) => ({ Resources: { Queue: queue({ QueueName }) } });
  await aws.deploy("shop", version("old"));
  const before = aws.resources();
  expect((await aws.deploy("shop", version("new"), {}, { DisableRollback: true })).StackStatus).toBe(
    "UPDATE_FAILED",
  );
  const refusal = "non-terminal [UPDATE_FAILED] state";
  await expect(aws.deploy("shop", version("newer"))).rejects.toThrow(refusal);
  const TemplateBody = JSON.stringify(version("newer"));
  await expect(aws.cloudFormation.updateStack({ StackName: "shop", TemplateBody })).rejects.toThrow(refusal);
  await aws.cloudFormation.rollbackStack({ StackName: "shop" });
  expect((await aws.settled("shop")).StackStatus).toBe("UPDATE_ROLLBACK_COMPLETE");
  expect(aws.resources()).toEqual(before);
});

test("RollbackStack deletes a stack whose first create failed", async () => {
  const aws = await useStacks({ resources: { Bad: { fail: ["create"] } } });
  const { StackId, StackStatus } = await aws.deploy("shop", topics("1", "Bad"), {
    OnStackFailure: "DO_NOTHING",
  });
  await aws.cloudFormation.rollbackStack({ StackName: "shop" });
  expect([StackStatus, (await aws.settled(StackId)).StackStatus]).toEqual([
    "CREATE_FAILED",
    "DELETE_COMPLETE",
  ]);
});

test("a failed delete keeps what the resource depends on, until it is retained", async () => {
  const aws = await useStacks({ resources: { Stuck: { fail: ["delete"] } } });
  await aws.deploy("shop", {
    Resources: { Base: topic(), Stuck: topic({}, { DependsOn: "Base" }), Other: topic() },
  });
  const protect = (EnableTerminationProtection) =>
    aws.cloudFormation.updateTerminationProtection({ StackName: "shop", EnableTerminationProtection });
  await protect(true);
  await expect(aws.destroy("shop")).rejects.toThrow(/TerminationProtection is enabled/);
  await protect(false);
  await expect(aws.destroy("shop", { RetainResources: ["Stuck"] })).rejects.toThrow(
    /only when the stack is in the DELETE_FAILED state/,
  );
  expect([(await aws.destroy("shop")).StackStatus, Object.keys(shown(aws)).sort()]).toEqual([
    "DELETE_FAILED",
    ["Base", "Stuck"],
  ]);
  expect([
    (await aws.destroy("shop", { RetainResources: ["Stuck"] })).StackStatus,
    Object.keys(shown(aws)),
  ]).toEqual(["DELETE_COMPLETE", ["Stuck"]]);
});

async function withChild(scenario) {
  const aws = await useStacks(scenario);
  const url = await aws.upload("child.json", {
    Parameters: { Version: { Type: "String" } },
    Resources: { Inner: topic({ DisplayName: { Ref: "Version" } }) },
    Outputs: { Shown: { Value: getAtt("Inner", "DisplayName") } },
  });
  const version = (Version) => ({
    Resources: {
      Child: nested(url, { Version }),
      Outer: topic({ DisplayName: getAtt("Child", "Outputs.Shown") }),
    },
  });
  await aws.deploy("shop", version("1"));
  return { aws, version, child: aws.real("Inner").stackName };
}

test("a nested stack passes values both ways, and its events carry the root's token", async () => {
  const { aws, version, child } = await withChild();
  const root = await aws.deploy("shop", version("2"), {}, { ClientRequestToken: "mine" });
  expect(shown(aws)).toEqual({ Inner: "2", Outer: "2" });
  expect(await aws.describe(child)).toMatchObject({
    StackStatus: "UPDATE_COMPLETE",
    ParentId: root.StackId,
    RootId: root.StackId,
  });
  expect((await aws.events(child)).at(-1).ClientRequestToken).toBe("mine");
  expect((await aws.story("shop")).join()).not.toContain("Inner");
});

test("the cause of a nested failure is only in the child's events", async () => {
  const { aws, version, child } = await withChild({
    resources: { Inner: { fail: ["update"], reason: "No capacity" } },
  });
  expect((await aws.deploy("shop", version("2"))).StackStatus).toBe("UPDATE_ROLLBACK_COMPLETE");
  expect(await aws.reasons("shop")).not.toContain("No capacity");
  expect(await aws.reasons(child)).toContain("No capacity");
  expect((await aws.describe(child)).StackStatus).toBe("UPDATE_ROLLBACK_COMPLETE");
});

test("only what failed in the rollback can be skipped, under the child's name, and it stays wrong", async () => {
  const { aws, version, child } = await withChild({
    resources: { Outer: { fail: ["update"] }, Inner: { fail: ["rollback"] } },
  });
  const proceed = async (ResourcesToSkip, StackName = "shop") => {
    await aws.cloudFormation.continueUpdateRollback({ StackName, ResourcesToSkip });
    return (await aws.settled("shop")).StackStatus;
  };
  expect((await aws.deploy("shop", version("2"))).StackStatus).toBe("UPDATE_ROLLBACK_FAILED");
  expect(await proceed()).toBe("UPDATE_ROLLBACK_FAILED");
  for (const name of ["Outer", "Child", "Inner", "Child.Inner"])
    await expect(proceed([name])).rejects.toThrow(/cannot be skipped/);
  await expect(proceed(["Inner"], child)).rejects.toThrow(/child stacks/);
  expect(await proceed([`${child}.Inner`])).toBe("UPDATE_ROLLBACK_COMPLETE");
  expect(shown(aws)).toEqual({ Inner: "2", Outer: "1" });
  const { StackResourceDrift } = await aws.cloudFormation.detectStackResourceDrift({
    StackName: child,
    LogicalResourceId: "Inner",
  });
  expect(StackResourceDrift.StackResourceDriftStatus).toBe("NOT_CHECKED");
});

test("a rollback that failed once needs only a retry, and then removes what the update added to a resource", async () => {
  const aws = await useStacks({
    resources: { Bad: { fail: ["create"] }, Topic: { fail: ["rollback"], times: 1 } },
  });
  await aws.deploy("shop", { Resources: { Topic: topic({}) } });
  await aws.deploy("shop", {
    Resources: { Topic: topic({ DisplayName: "2" }), Bad: topic({}, { DependsOn: "Topic" }) },
  });
  await aws.cloudFormation.continueUpdateRollback({ StackName: "shop" });
  expect((await aws.settled("shop")).StackStatus).toBe("UPDATE_ROLLBACK_COMPLETE");
  expect(aws.resources().map(({ properties }) => properties)).toEqual([{}]);
});

test("an export in use can be neither changed nor dropped, and no resource is blamed", async () => {
  const aws = await useStacks();
  const exporter = (Value) => ({
    ...topics("1", "Topic"),
    Outputs: Value && { Shared: { Value, Export: { Name: "shared" } } },
  });
  const importers = () => aws.cloudFormation.listImports({ ExportName: "shared" });
  await aws.deploy("base", exporter("a"));
  await expect(importers()).rejects.toThrow("Export 'shared' is not imported by any stack.");
  await aws.deploy("app", topics({ "Fn::ImportValue": "shared" }, "User"));
  expect((await importers()).Imports).toEqual(["app"]);
  for (const [value, verb] of [
    ["b", "updated"],
    [undefined, "deleted"],
  ]) {
    expect(await aws.deploy("base", exporter(value))).toMatchObject({
      StackStatus: "UPDATE_ROLLBACK_COMPLETE",
      Outputs: [{ OutputValue: "a" }],
    });
    expect(await aws.reasons("base")).toContain(`Export shared cannot be ${verb} as it is in use by app`);
    expect((await aws.story("base")).join()).not.toContain("_FAILED");
  }
  expect((await aws.destroy("base")).StackStatus).toBe("UPDATE_ROLLBACK_COMPLETE");
  await aws.deploy("copy", exporter("a"));
  expect(await aws.reasons("copy")).toContain("already exported by stack base");
});

test("events come late and DescribeStacks lags, where the scenario says so", async () => {
  const aws = await useStacks();
  await aws.deploy("shop", topics("1", "Topic"));
  const before = await aws.events("shop");
  aws.setScenario({ eventDelaySeconds: 3600 });
  await aws.start("shop", topics("2", "Topic"));
  await until(() => shown(aws).Topic === "2");
  expect((await aws.describe("shop")).StackStatus).toBe("CREATE_COMPLETE");
  expect(await aws.events("shop")).toEqual(before);
});

test("a small page size splits each list, and new events do not shift later pages", async () => {
  const aws = await useStacks({ pageSize: 1 });
  const { cloudFormation } = aws;
  const plan = await aws.plan("shop", topics("1", "A", "B"));
  const readPlan = (NextToken) =>
    cloudFormation.describeChangeSet({ ChangeSetName: plan.ChangeSetId, NextToken });
  expect([plan.Changes.length, (await allPages(readPlan, "Changes")).length]).toEqual([1, 2]);
  await aws.deploy("shop", topics("1", "A", "B"));
  const before = await aws.events("shop");
  const { NextToken } = await cloudFormation.describeStackEvents({ StackName: "shop" });
  await aws.deploy("shop", topics("2", "A", "B"));
  expect((await cloudFormation.describeStackEvents({ StackName: "shop", NextToken })).StackEvents).toEqual([
    before.at(-2),
  ]);
});

test("a stack of 500 resources has distinct event ids, and DescribeStackResources stops at 100", async () => {
  const aws = await useStacks();
  await aws.deploy("big", topics("1", ...Array.from({ length: 500 }, (_, index) => `Topic${index}`)));
  expect(new Set((await aws.events("big")).map((event) => event.EventId)).size).toBe(1503);
  expect((await aws.cloudFormation.describeStackResources({ StackName: "big" })).StackResources).toHaveLength(
    100,
  );
  const read = (NextToken) => aws.cloudFormation.listStackResources({ StackName: "big", NextToken });
  expect(await allPages(read, "StackResourceSummaries")).toHaveLength(500);
});

test("express mode calls a service complete that can never run", async () => {
  const aws = await useStacks({ images: { huge: { unplaceable: true } } });
  const Resources = {
    Task: {
      Type: "AWS::ECS::TaskDefinition",
      Properties: { ContainerDefinitions: [{ Name: "web", Image: "huge" }] },
    },
    Service: { Type: "AWS::ECS::Service", Properties: { TaskDefinition: { Ref: "Task" } } },
  };
  const stack = await aws.deploy("shop", { Resources }, { DeploymentConfig: { Mode: "EXPRESS" } });
  expect(stack).toMatchObject({ StackStatus: "CREATE_COMPLETE", DeploymentConfig: { Mode: "EXPRESS" } });
});

test("whatever fails in a random series of updates, the real resources are those of the live template", async () => {
  const aws = await useStacks();
  const ids = ["A", "B", "C", "D"];
  const member = fc.record({
    isPresent: fc.boolean(),
    name: fc.nat(1),
    delay: fc.nat(1),
    readsEarlier: fc.boolean(),
  });
  const update = fc.record({
    members: fc.tuple(...ids.map(() => member)),
    failing: fc.subarray(ids, { maxLength: 1 }),
  });
  const templateOf = (members) => {
    const Resources = { Anchor: queue({ QueueName: "anchor" }) };
    for (const [index, { isPresent, name, delay, readsEarlier }] of members.entries()) {
      const Tags = readsEarlier ? [{ Key: "peer", Value: getAtt(Object.keys(Resources).at(-1), "Arn") }] : [];
      if (isPresent)
        Resources[ids[index]] = queue({ QueueName: `${ids[index]}${name}`, DelaySeconds: delay, Tags });
    }
    return { Resources };
  };
  const summary = (properties) =>
    properties.map(({ QueueName, DelaySeconds }) => `${QueueName} ${DelaySeconds}`).sort();
  await aws.deploy("shop", templateOf([]));
  for (const [round, { members, failing }] of fc.sample(update, { seed: 7, numRuns: 25 }).entries()) {
    const resources = Object.fromEntries(failing.map((id) => [id, { fail: ["create", "update"] }]));
    aws.setScenario({ resources, resourceSeconds: 0 });
    await aws.deploy("shop", { ...templateOf(members), Outputs: { Round: { Value: round } } });
    const live = JSON.parse((await aws.cloudFormation.getTemplate({ StackName: "shop" })).TemplateBody);
    expect(summary(aws.resources().map(({ properties }) => properties))).toEqual(
      summary(Object.values(live.Resources).map(({ Properties }) => Properties)),
    );
  }
  expect(await aws.reasons("shop")).toContain("failed to update");
});
