import { expect, test } from "vitest";
import { breaker, CRASH, eventually, useEcsStack } from "./ecs-stack.js";

const cluster = "shop";
const BALANCED = {
  LoadBalancers: [{ TargetGroupArn: "arn:group", ContainerName: "web", ContainerPort: 80 }],
};
const messagesOf = ({ events }) => events.map(({ message }) => message);

async function failingStack(behaviour, service, factor) {
  const stack = await useEcsStack(
    { images: { bad: behaviour }, services: { Web: { afterRollback: "hangs" } } },
    service,
    factor,
  );
  await stack.healthy();
  await stack.update("bad");
  return stack;
}

test.each([
  [CRASH, {}, "EssentialContainerExited", /^Essential container in task exited$/, 1],
  [{ outOfMemory: true }, {}, "EssentialContainerExited", /OutOfMemoryError/, 137],
  [{ pullError: true }, {}, "TaskFailedToStart", /^CannotPullContainerError.*bad: not found/, undefined],
  [{ pullBlocked: true }, {}, "TaskFailedToStart", /^CannotPullContainerError.*i\/o timeout/, undefined],
  [
    { secretUnreadable: true },
    {},
    "TaskFailedToStart",
    /^ResourceInitializationError: unable to pull secrets/,
    undefined,
  ],
  [{ unhealthy: true }, {}, "ServiceSchedulerInitiated", /^Task failed container health checks/, 143],
  [
    { unhealthy: true },
    BALANCED,
    "ServiceSchedulerInitiated",
    /^Task failed ELB health checks in \(target-group/,
    143,
  ],
])(
  "the image %j, in a service with %j, stops its tasks and trips the breaker",
  async (behaviour, service, code, reason, exitCode) => {
    const stack = await failingStack(behaviour, { ...breaker(), ...service }, 200);
    const { stopCode, stoppedReason, containers } = await stack.stoppedTask();
    expect([stopCode, containers[0].exitCode]).toEqual([code, exitCode]);
    expect(containers[0].reason ?? stoppedReason).toMatch(reason);
    await stack.rolloutWhere(({ status }) => status === "ROLLBACK_SUCCESSFUL");
  },
);

test("the wrong CPU architecture shows only in the log", async () => {
  const stack = await failingStack({ wrongArchitecture: true });
  expect(messagesOf(await stack.log(await stack.stoppedTask()))).toEqual([
    expect.stringContaining("exec format error"),
  ]);
});

test("without capacity there is an event and no task", async () => {
  const stack = await failingStack({ unplaceable: true }, breaker());
  await stack.rolloutWhere(({ status }) => status === "ROLLBACK_SUCCESSFUL");
  expect(
    (await stack.messages()).filter((message) => message.startsWith("was unable to place a task")),
  ).toHaveLength(1);
  expect(await stack.tasks("STOPPED")).toEqual([]);
});

test("a task is listed as stopped before its exit code is known", async () => {
  const stack = await useEcsStack({ images: { bad: CRASH } }, { DesiredCount: 1 }, 0.01);
  const step = (check) => eventually(() => stack.clock.leap(50) ?? check().catch(() => undefined));
  await stack.create("bad");
  const task = await step(async () => (await stack.tasks("STOPPED"))[0]);
  expect([task.lastStatus, task.containers[0].exitCode]).toEqual(["DEPROVISIONING", undefined]);
  stack.clock.leap(300);
  expect((await stack.stoppedTask()).containers[0].exitCode).toBe(1);
});

test("stopped tasks come in pages and expire after an hour, and only 100 events are kept", async () => {
  const stack = await useEcsStack();
  await stack.healthy();
  await stack.update("next", { DesiredCount: 150 });
  await stack.settled();
  await stack.update("last", { DesiredCount: 150 });
  await stack.settled();
  const stopped = { cluster, serviceName: "web", desiredStatus: "STOPPED" };
  const first = await stack.ecs.listTasks(stopped);
  const second = await stack.ecs.listTasks({ ...stopped, nextToken: first.nextToken });
  expect([
    first.taskArns.length,
    new Set([...first.taskArns, ...second.taskArns]).size,
    second.nextToken,
  ]).toEqual([100, 152, undefined]);
  expect((await stack.service()).events).toHaveLength(100);

  stack.clock.leap(3_600_000);
  expect(await stack.tasks("STOPPED")).toEqual([]);
  expect((await stack.ecs.describeTasks({ cluster, tasks: [first.taskArns[0]] })).failures).toMatchObject([
    { reason: "MISSING" },
  ]);
});

test("reads keep to ECS's limits, and report what is missing beside what is found", async () => {
  const stack = await useEcsStack();
  const { id, taskDefinition } = await stack.healthy();
  const { ecs } = stack;
  expect(await ecs.describeServices({ cluster, services: ["web", "api"] })).toMatchObject({
    services: [{ serviceName: "web" }],
    failures: [{ reason: "MISSING" }],
  });
  expect((await ecs.listTasks({ cluster, startedBy: id })).taskArns).toHaveLength(2);
  expect(
    (await ecs.describeTaskDefinition({ taskDefinition })).taskDefinition.containerDefinitions,
  ).toMatchObject([
    { memory: 512, essential: true, logConfiguration: { options: { "awslogs-group": "shop" } } },
  ]);
  for (const call of [
    () => ecs.describeServices({ cluster, services: Array(11).fill("web") }),
    () => ecs.describeTasks({ cluster, tasks: Array(101).fill("a") }),
    () => ecs.describeTasks({ cluster, tasks: [] }),
    () => ecs.describeServiceDeployments({ serviceDeploymentArns: Array(21).fill("a") }),
    () => ecs.listTasks({ cluster, startedBy: id, desiredStatus: "STOPPED" }),
    () => ecs.listTasks({ cluster, maxResults: 101 }),
  ]) {
    await expect(call()).rejects.toMatchObject({ name: "InvalidParameterException" });
  }
  await expect(ecs.describeServices({ services: ["web"] })).rejects.toMatchObject({
    name: "ClusterNotFoundException",
  });
});

test("a log is read backwards past empty pages, until the same token comes back", async () => {
  const stack = await failingStack({ exitCode: 1, logs: ["a", "b", "c"], emptyLogPages: 1 });
  const task = await stack.stoppedTask();
  const pages = [];
  for (let nextToken; ; ) {
    const page = await stack.log(task, { limit: 2, nextToken });
    pages.push(messagesOf(page));
    if (page.nextBackwardToken === nextToken) break;
    nextToken = page.nextBackwardToken;
  }
  expect(pages).toEqual([[], ["b", "c"], ["a"], []]);
});

test("lines that arrive late follow the forward token", async () => {
  const stack = await failingStack({ ...CRASH, logDelaySeconds: 1800 });
  const task = await stack.stoppedTask();
  const early = await stack.log(task, { startFromHead: true });
  expect(early.events).toEqual([]);
  stack.clock.leap(1_800_000);
  expect(messagesOf(await stack.log(task, { nextToken: early.nextForwardToken }))).toEqual(CRASH.logs);
});

test("a task that never started has no log stream", async () => {
  const stack = await failingStack({ pullError: true });
  await expect(stack.log(await stack.stoppedTask())).rejects.toThrow(
    "The specified log stream does not exist.",
  );
});

test("a scenario's page size shortens every listing", async () => {
  const stack = await failingStack(CRASH);
  const task = await stack.stoppedTask();
  stack.simulator.setScenario({ images: { bad: CRASH }, pageSize: 1 });
  const nextToken = expect.any(String);
  expect(await stack.ecs.listTasks({ cluster })).toMatchObject({ taskArns: [expect.any(String)], nextToken });
  const first = await stack.ecs.listServiceDeployments({ cluster, service: "web" });
  const second = await stack.ecs.listServiceDeployments({
    cluster,
    service: "web",
    nextToken: first.nextToken,
  });
  expect([first, second].map((page) => page.serviceDeployments.map(({ status }) => status))).toEqual([
    ["IN_PROGRESS"],
    ["SUCCESSFUL"],
  ]);
  expect(messagesOf(await stack.log(task))).toEqual(CRASH.logs.slice(-1));
});
