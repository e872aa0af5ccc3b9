import { expect, test } from "vitest";
import { breaker, CRASH, eventually, useEcsStack } from "./ecs-stack.js";

const HOUR_MS = 3_600_000;
const images = { crash: CRASH, slow: { startSeconds: 3600 } };
const withStatus = (status) => (rollout) => rollout.status === status;

test("a rolling update keeps the old tasks until the new ones run, then scales them in", async () => {
  const stack = await useEcsStack({ images });
  const old = await stack.healthy();
  await stack.update("slow");
  await eventually(async () => (await stack.service()).pendingCount === 2);
  expect((await stack.service()).deployments).toMatchObject([
    { status: "PRIMARY", rolloutState: "IN_PROGRESS", pendingCount: 2, runningCount: 0 },
    { status: "ACTIVE", rolloutState: "COMPLETED", id: old.id, runningCount: 2 },
  ]);

  stack.clock.leap(HOUR_MS);
  expect(await stack.settled()).toBe("UPDATE_COMPLETE");
  const { deployments } = await stack.service();
  expect(deployments).toMatchObject([
    { rolloutState: "COMPLETED", runningCount: 2, taskDefinition: expect.stringMatching(/web:2$/) },
  ]);
  expect((await stack.messages()).slice(0, 2)).toEqual([
    "has reached a steady state.",
    `(deployment ${deployments[0].id}) deployment completed.`,
  ]);
  const scaledIn = {
    startedBy: old.id,
    stoppedReason: `Scaling activity initiated by (deployment ${old.id})`,
  };
  expect(await stack.tasks("STOPPED")).toMatchObject([scaledIn, scaledIn]);

  const [{ status, targetServiceRevision }] = await stack.rollouts();
  const { serviceRevisions } = await stack.ecs.describeServiceRevisions({
    serviceRevisionArns: [targetServiceRevision.arn],
  });
  expect([status, serviceRevisions[0].taskDefinition]).toEqual(["SUCCESSFUL", deployments[0].taskDefinition]);
});

test("with no room for more tasks, old ones stop first, down to the healthy minimum", async () => {
  const stack = await useEcsStack(
    { images },
    { DeploymentConfiguration: { MaximumPercent: 100, MinimumHealthyPercent: 50 } },
  );
  await stack.healthy();
  await stack.update("slow");
  await eventually(async () => (await stack.service()).pendingCount > 0);
  expect(await stack.service()).toMatchObject({ pendingCount: 1, runningCount: 1 });
  await stack.cancel();
  expect(await stack.settled()).toBe("UPDATE_ROLLBACK_COMPLETE");
});

test("a change of count alone makes no deployment", async () => {
  const stack = await useEcsStack();
  const { id } = await stack.healthy();
  await stack.update("good", { DesiredCount: 5 });
  expect(await stack.settled()).toBe("UPDATE_COMPLETE");
  expect((await stack.service()).deployments).toMatchObject([{ id, runningCount: 5 }]);
  expect(await stack.rollouts()).toHaveLength(1);
});

test("ECS may still show only the old deployment after CloudFormation has reported the update", async () => {
  const stack = await useEcsStack({ services: { Web: { appearSeconds: 3600 } } });
  const { id } = await stack.healthy();
  await stack.update("next");
  const web = { StackName: "shop", LogicalResourceId: "Web" };
  await eventually(
    async () =>
      (await stack.simulator.cloudFormation.describeStackResource(web)).StackResourceDetail.ResourceStatus ===
      "UPDATE_IN_PROGRESS",
  );
  expect((await stack.service()).deployments).toMatchObject([{ id, rolloutState: "COMPLETED" }]);
});

test("the circuit breaker revives the old deployment, and CloudFormation's later rollback starts a new one", async () => {
  const stack = await useEcsStack({ images }, breaker());
  const old = await stack.healthy();
  stack.simulator.setScenario({ images, services: { Web: { trailSeconds: 3600 } } });
  await stack.update("crash");
  expect(await stack.rolloutWhere(withStatus("ROLLBACK_SUCCESSFUL"))).toMatchObject({
    deploymentCircuitBreaker: { status: "TRIGGERED", failureCount: 3, threshold: 3 },
  });
  expect((await stack.service()).deployments).toMatchObject([{ id: old.id, rolloutState: "COMPLETED" }]);
  expect(await stack.messages()).toContain(`rolling back to deployment ${old.id}.`);
  expect(await stack.status()).toBe("UPDATE_IN_PROGRESS");

  stack.simulator.setScenario({});
  stack.clock.leap(HOUR_MS);
  expect(await stack.settled()).toBe("UPDATE_ROLLBACK_COMPLETE");
  expect(await stack.failureReason()).toContain("'ECS Deployment Circuit Breaker was triggered'");
  const [current] = (await stack.service()).deployments;
  expect([current.id === old.id, current.taskDefinition]).toEqual([false, old.taskDefinition]);
});

test("a breaker without rollback leaves the failed deployment as primary, at the threshold that was set", async () => {
  const service = breaker(false, { ThresholdConfiguration: { Type: "COUNT", Value: "2" } });
  // Each task is over before the next is due, however late the timers fire, so none fails after the trip.
  const instant = { crash: { pullError: true, startSeconds: 0 } };
  const stack = await useEcsStack(
    { images: instant, services: { Web: { afterRollback: "hangs" } } },
    service,
  );
  await stack.healthy();
  await stack.update("crash");
  await stack.rolloutWhere(withStatus("STOPPED"));
  expect((await stack.service()).deployments).toMatchObject([
    { status: "PRIMARY", rolloutState: "FAILED", failedTasks: 2 },
    { status: "ACTIVE", runningCount: 2 },
  ]);
});

test("CloudFormation can miss ECS's rollback for ever, until the update is cancelled", async () => {
  const stack = await useEcsStack({ images, services: { Web: { afterRollback: "hangs" } } }, breaker());
  await stack.healthy();
  await stack.update("crash");
  await stack.rolloutWhere(withStatus("ROLLBACK_SUCCESSFUL"));
  stack.clock.leap(100 * HOUR_MS);
  expect(await stack.status()).toBe("UPDATE_IN_PROGRESS");
  await stack.cancel();
  expect(await stack.settled()).toBe("UPDATE_ROLLBACK_COMPLETE");
});

test("a stack can turn green while its service runs the old revision", async () => {
  const stack = await useEcsStack({ images, services: { Web: { afterRollback: "succeeds" } } }, breaker());
  const { taskDefinition } = await stack.healthy();
  await stack.update("crash");
  expect(await stack.settled()).toBe("UPDATE_COMPLETE");
  expect(await stack.service()).toMatchObject({ taskDefinition });
});

test("CloudFormation's rollback fails too when the old image no longer starts", async () => {
  const stack = await useEcsStack({}, breaker());
  await stack.healthy();
  stack.simulator.setScenario({ images: { crash: CRASH, good: { pullError: true } } });
  await stack.update("crash");
  expect(await stack.settled()).toBe("UPDATE_ROLLBACK_FAILED");
});

test("without a breaker, a crash loop lasts three hours", async () => {
  const stack = await useEcsStack({ images });
  await stack.healthy();
  await stack.update("crash");
  await eventually(async () => (await stack.service()).deployments[0].failedTasks > 3);
  stack.clock.leap(2 * HOUR_MS);
  expect(await stack.status()).toBe("UPDATE_IN_PROGRESS");
  stack.clock.leap(HOUR_MS);
  expect(await stack.settled()).toBe("UPDATE_ROLLBACK_COMPLETE");
  expect(await stack.failureReason()).toContain("Exceeded attempts to wait");
});

test("tasks that run for a while before they crash keep resetting the failure count", async () => {
  const stack = await useEcsStack(
    { images: { flaky: { exitCode: 1, runSeconds: 3 } } },
    { ...breaker(), DesiredCount: 1 },
    200,
  );
  await stack.create("flaky");
  await stack.settled();
  await eventually(async () => (await stack.tasks("STOPPED")).length > 3);
  expect((await stack.service()).deployments[0].failedTasks).toBeLessThan(2);
});

test("a failed create's rollback deletes the evidence", async () => {
  const stack = await useEcsStack({ images, services: { Web: { trailSeconds: 1800 } } }, breaker());
  await stack.create("crash");
  await eventually(() => stack.service().catch(() => undefined));
  await stack.rolloutWhere(withStatus("ROLLBACK_FAILED"));
  const task = await stack.stoppedTask();
  expect((await stack.log(task)).events).toHaveLength(2);

  stack.clock.leap(HOUR_MS / 2);
  expect(await stack.settled()).toBe("ROLLBACK_COMPLETE");
  await expect(stack.tasks("STOPPED")).rejects.toMatchObject({ name: "ClusterNotFoundException" });
  await expect(stack.log(task)).rejects.toThrow("The specified log group does not exist.");
});

test("both revisions stay up while the new one bakes", async () => {
  const stack = await useEcsStack(
    {},
    { DeploymentConfiguration: { Strategy: "BLUE_GREEN", BakeTimeInMinutes: "60" } },
  );
  await stack.healthy();
  await stack.update("next");
  await stack.rolloutWhere(({ lifecycleStage }) => lifecycleStage === "BAKE_TIME");
  expect((await stack.service()).deployments).toMatchObject([{ runningCount: 2 }, { runningCount: 2 }]);
  stack.clock.leap(HOUR_MS);
  expect(await stack.settled()).toBe("UPDATE_COMPLETE");
});

test.each([
  ["is continued", "UPDATE_COMPLETE", (stack, hook) => stack.ecs.continueServiceDeployment(hook)],
  ["times out", "UPDATE_ROLLBACK_COMPLETE", (stack) => stack.clock.leap(24 * HOUR_MS)],
])("a deployment waits at a pause hook that %s, and the stack ends in %s", async (_, status, act) => {
  const stack = await useEcsStack();
  await stack.healthy();
  const LifecycleHooks = [{ TargetType: "PAUSE", LifecycleStages: ["POST_SCALE_UP"] }];
  await stack.update("next", { DeploymentConfiguration: { LifecycleHooks } });
  const { serviceDeploymentArn, lifecycleHookDetails } = await stack.rolloutWhere(
    (each) => each.lifecycleHookDetails.length > 0,
  );
  expect(lifecycleHookDetails).toMatchObject([{ status: "AWAITING_ACTION", expiresAt: expect.any(Date) }]);
  await act(stack, { serviceDeploymentArn, hookId: lifecycleHookDetails[0].hookId });
  expect(await stack.settled()).toBe(status);
});

test.each([
  ["another controller", { DeploymentController: { Type: "CODE_DEPLOY" } }],
  ["a Classic Load Balancer", { LoadBalancers: [{ LoadBalancerName: "classic" }] }],
])("a service with %s has no rollout state", async (_, service) => {
  const deployment = await (await useEcsStack({}, service)).healthy();
  expect([deployment.runningCount, deployment.rolloutState]).toEqual([2, undefined]);
});

test("a change made outside the template replaces the deployment under way", async () => {
  const stack = await useEcsStack({ images });
  await stack.healthy();
  await stack.update("crash");
  await stack.stoppedTask();
  await stack.ecs.registerTaskDefinition({
    family: "hotfix",
    containerDefinitions: [{ name: "web", image: "fixed" }],
  });
  await stack.ecs.updateService({ cluster: "shop", service: "web", taskDefinition: "hotfix" });
  expect(await stack.settled()).toBe("UPDATE_COMPLETE");
  expect((await stack.rollouts()).map(({ status }) => status)).toEqual([
    "SUCCESSFUL",
    "STOPPED",
    "SUCCESSFUL",
  ]);
});
