import { vi } from "vitest";
import { fastClock } from "../support/clock.js";
import { useSimulator } from "../support/simulator.js";

export const CRASH = { exitCode: 1, logs: ["starting", "Error: DATABASE_URL is not set"] };
export const breaker = (Rollback = true, rest = {}) => ({
  DeploymentConfiguration: { DeploymentCircuitBreaker: { Enable: "true", Rollback, ...rest } },
});
export const eventually = (check) => vi.waitUntil(check, { timeout: 30_000, interval: 5 });

function template(Image, service) {
  const Options = { "awslogs-group": { Ref: "Logs" }, "awslogs-stream-prefix": "app" };
  const container = {
    Name: "web",
    Image,
    Memory: "512",
    LogConfiguration: { LogDriver: "awslogs", Options },
  };
  const Properties = {
    ServiceName: "web",
    Cluster: { Ref: "Cluster" },
    TaskDefinition: { Ref: "Task" },
    DesiredCount: "2",
    ...service,
  };
  return JSON.stringify({
    Resources: {
      Cluster: { Type: "AWS::ECS::Cluster", Properties: { ClusterName: "shop" } },
      Logs: { Type: "AWS::Logs::LogGroup", Properties: { LogGroupName: "shop" } },
      Task: {
        Type: "AWS::ECS::TaskDefinition",
        Properties: { Family: "web", ContainerDefinitions: [container] },
      },
      Web: { Type: "AWS::ECS::Service", Properties },
    },
  });
}

/** Real time that can also leap ahead, ending the sleeps that it leaps over. */
export function leapingClock(factor) {
  const base = fastClock(factor);
  const sleepers = new Set();
  let offset = 0;
  const now = () => base.now() + offset;
  return {
    now,
    sleep(ms, signal) {
      const sleeper = { at: now() + ms };
      sleepers.add(sleeper);
      const leapt = new Promise((wake) => Object.assign(sleeper, { wake }));
      return Promise.race([base.sleep(ms, signal), leapt]).finally(() => sleepers.delete(sleeper));
    },
    leap(ms) {
      offset += ms;
      for (const { at, wake } of sleepers) if (at <= now()) wake();
    },
  };
}

/** A stack with one ECS service, `web`, driven and read through the SDK alone. */
export async function useEcsStack(scenario, service = {}, factor = 50) {
  const clock = leapingClock(factor);
  const simulator = await useSimulator(scenario, { clock });
  const { cloudFormation, ecs, logs } = simulator;
  const [StackName, cluster] = ["shop", "shop"];
  const status = async () => (await cloudFormation.describeStacks({ StackName })).Stacks[0].StackStatus;
  const settled = () => eventually(async () => (await status()).match(/.*_(COMPLETE|FAILED)$/)?.[0]);

  const stack = {
    simulator,
    ecs,
    clock,
    status,
    settled,
    create: (image) => cloudFormation.createStack({ StackName, TemplateBody: template(image, service) }),
    update: (image, changes) =>
      cloudFormation.updateStack({ StackName, TemplateBody: template(image, { ...service, ...changes }) }),
    cancel: () => cloudFormation.cancelUpdateStack({ StackName }),
    service: async () => (await ecs.describeServices({ cluster, services: ["web"] })).services[0],
    messages: async () =>
      (await stack.service()).events.map(({ message }) => message.replace("(service web) ", "")),
    log: ({ taskArn }, options) =>
      logs.getLogEvents({
        logGroupName: "shop",
        logStreamName: `app/web/${taskArn.split("/").at(-1)}`,
        ...options,
      }),

    /** Creates the stack with a healthy image, and gives its deployment. */
    async healthy() {
      await stack.create("good");
      await settled();
      return (await stack.service()).deployments[0];
    },
    async failureReason() {
      const { StackEvents } = await cloudFormation.describeStackEvents({ StackName });
      return StackEvents.findLast((event) => event.ResourceStatus.endsWith("FAILED")).ResourceStatusReason;
    },
    async tasks(desiredStatus) {
      const { taskArns } = await ecs.listTasks({ cluster, serviceName: "web", desiredStatus });
      return taskArns.length > 0 ? (await ecs.describeTasks({ cluster, tasks: taskArns })).tasks : [];
    },
    stoppedTask: () =>
      eventually(async () => (await stack.tasks("STOPPED")).find((task) => task.lastStatus === "STOPPED")),

    /** The service deployments, newest first. */
    async rollouts() {
      const { serviceDeployments } = await ecs.listServiceDeployments({ cluster, service: "web" });
      const serviceDeploymentArns = serviceDeployments.map((each) => each.serviceDeploymentArn);
      return (await ecs.describeServiceDeployments({ serviceDeploymentArns })).serviceDeployments;
    },
    rolloutWhere: (matches) => eventually(async () => (await stack.rollouts()).find(matches)),
  };
  return stack;
}
