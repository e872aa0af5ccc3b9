import { thresholdOf } from "./circuit-breaker.ts";
import {
  type ContainerEnd,
  type Deployment,
  type EcsService,
  type Rollout,
  type Task,
  tasksOf,
  usesEcsController,
} from "./model.ts";
import type { ContainerDefinition } from "./task-definitions.ts";
import { containersOf, runtimeIdOf } from "./tasks.ts";

const SIGTERM_EXIT_CODE = 143;

function counts(tasks: Task[]) {
  const runningCount = tasks.filter((task) => task.lastStatus === "RUNNING").length;
  return { runningCount, pendingCount: tasks.length - runningCount };
}

const configurationOf = ({ settings }: EcsService) => ({
  maximumPercent: 200,
  minimumHealthyPercent: 100,
  strategy: "ROLLING",
  deploymentCircuitBreaker: { enable: false, rollback: false },
  ...settings.deploymentConfiguration,
});

export function describeService(service: EcsService) {
  return {
    loadBalancers: [],
    schedulingStrategy: "REPLICA",
    deploymentController: { type: "ECS" },
    ...service.settings,
    serviceArn: service.arn,
    serviceName: service.name,
    clusterArn: service.cluster.arn,
    status: service.isActive ? "ACTIVE" : "INACTIVE",
    ...counts([...service.tasks]),
    deploymentConfiguration: configurationOf(service),
    deployments: service.deployments.map((deployment) => describeDeployment(service, deployment)),
    currentServiceDeployment: usesEcsController(service) ? service.rollouts[0]?.arn : undefined,
    events: service.events,
    createdAt: service.createdAt,
  };
}

function describeDeployment(service: EcsService, deployment: Deployment) {
  const { id, definition, settings, failedTasks, createdAt, updatedAt } = deployment;
  const isPrimary = deployment === service.deployments[0];
  const tasks = tasksOf(service, deployment);
  const hasClassicBalancer = settings.loadBalancers?.some((balancer) => balancer.loadBalancerName);
  const rollout = { rolloutState: deployment.state, rolloutStateReason: deployment.reason };
  return {
    id,
    status: isPrimary ? "PRIMARY" : "ACTIVE",
    taskDefinition: definition.taskDefinitionArn,
    desiredCount: isPrimary ? service.settings.desiredCount : tasks.length,
    ...counts(tasks),
    failedTasks,
    createdAt,
    updatedAt,
    launchType: settings.launchType,
    networkConfiguration: settings.networkConfiguration,
    ...(usesEcsController(service) && !hasClassicBalancer ? rollout : {}),
  };
}

export function summariseRollout(service: EcsService, rollout: Rollout) {
  const { arn, createdAt, finishedAt, status, statusReason } = rollout;
  const owner = { serviceArn: service.arn, clusterArn: service.cluster.arn };
  return {
    serviceDeploymentArn: arn,
    ...owner,
    createdAt,
    startedAt: createdAt,
    finishedAt,
    status,
    statusReason,
  };
}

export function describeRollout(service: EcsService, rollout: Rollout) {
  const revision = (deployment: Deployment) => {
    const { runningCount, pendingCount } = counts(tasksOf(service, deployment));
    const isPrimary = deployment === service.deployments[0];
    return {
      arn: deployment.revisionArn,
      requestedTaskCount: isPrimary ? service.settings.desiredCount : runningCount + pendingCount,
      runningTaskCount: runningCount,
      pendingTaskCount: pendingCount,
    };
  };
  return {
    ...summariseRollout(service, rollout),
    updatedAt: rollout.finishedAt ?? rollout.target.updatedAt,
    stoppedAt: rollout.status === "STOPPED" ? rollout.finishedAt : undefined,
    sourceServiceRevisions: rollout.sources.map(revision),
    targetServiceRevision: revision(rollout.target),
    lifecycleStage: rollout.stage,
    lifecycleHookDetails: rollout.hooks,
    deploymentConfiguration: configurationOf(service),
    rollback: rollout.rollback,
    deploymentCircuitBreaker: describeBreaker(service, rollout),
    alarms: { status: "DISABLED" },
  };
}

function describeBreaker(service: EcsService, { failure, finishedAt, target }: Rollout) {
  const threshold = thresholdOf(service);
  if (threshold === undefined) return { status: "DISABLED", failureCount: 0, threshold: 0 };
  const monitoring = finishedAt ? "MONITORING_COMPLETE" : "MONITORING";
  return {
    status: failure === "circuit-breaker" ? "TRIGGERED" : monitoring,
    failureCount: target.failedTasks,
    threshold,
  };
}

export function describeRevision(
  service: EcsService,
  { revisionArn, definition, settings, createdAt }: Deployment,
) {
  return {
    serviceRevisionArn: revisionArn,
    serviceArn: service.arn,
    clusterArn: service.cluster.arn,
    taskDefinition: definition.taskDefinitionArn,
    launchType: settings.launchType,
    loadBalancers: settings.loadBalancers,
    networkConfiguration: settings.networkConfiguration,
    containerImages: definition.containerDefinitions.map(({ name, image }) => ({
      containerName: name,
      image,
    })),
    createdAt,
  };
}

export function describeTask(task: Task) {
  const { service, deployment, end, lastStatus, createdAt, startedAt, stoppingAt, stoppedAt } = task;
  return {
    taskArn: task.arn,
    clusterArn: service.cluster.arn,
    taskDefinitionArn: deployment.definition.taskDefinitionArn,
    group: `service:${service.name}`,
    startedBy: deployment.id,
    launchType: deployment.settings.launchType,
    cpu: deployment.definition.cpu,
    memory: deployment.definition.memory,
    desiredStatus: end ? "STOPPED" : "RUNNING",
    lastStatus,
    healthStatus: healthOf(task, containersOf(task)),
    stopCode: end?.stopCode,
    stoppedReason: end?.stoppedReason,
    containers: containersOf(task).map((container) => describeContainer(task, container)),
    createdAt,
    startedAt,
    stoppingAt,
    stoppedAt,
  };
}

function describeContainer(task: Task, container: ContainerDefinition) {
  const hasStarted = task.startedAt !== undefined;
  const beforeStop = hasStarted ? "RUNNING" : "PENDING";
  return {
    taskArn: task.arn,
    name: container.name,
    image: container.image,
    runtimeId: hasStarted ? runtimeIdOf(task, container) : undefined,
    lastStatus: task.stoppedAt ? "STOPPED" : beforeStop,
    healthStatus: healthOf(task, [container]),
    ...(hasStarted && task.stoppedAt ? endOf(task, container) : {}),
  };
}

function endOf({ end }: Task, container: ContainerDefinition): ContainerEnd {
  return end?.culprit?.name === container.name ? end.culprit : { exitCode: SIGTERM_EXIT_CODE };
}

/** Only a container's own health check gives it a health status. */
function healthOf({ end, isHealthy }: Task, containers: ContainerDefinition[]): string {
  if (!containers.some((container) => container.healthCheck)) return "UNKNOWN";
  if (end?.stoppedReason.includes("container health checks")) return "UNHEALTHY";
  return isHealthy ? "HEALTHY" : "UNKNOWN";
}
