import { randomBytes } from "node:crypto";
import { dropStream, type StreamAddress, writeStream } from "../logs/groups.ts";
import { behaviourOf, type Fate, linesOf } from "./fate.ts";
import {
  announce,
  type Cluster,
  type Deployment,
  type EcsService,
  type Task,
  type TaskEnd,
} from "./model.ts";
import type { ContainerDefinition } from "./task-definitions.ts";
import { changed } from "./waiting.ts";

const START_SECONDS = 0.002;
const FAULT_SECONDS = 0.5;
/** A task that will crash counts as healthy if it lasts this long. */
const HEALTHY_AFTER_MS = 1000;
const EXIT_CODE_LAG_MS = 300;
const STOPPED_TASK_LIFE_MS = 3_600_000;
const FAILURES_BEFORE_WARNING = 10;

export const TROUBLESHOOTING =
  "For more information, see the Troubleshooting section of the Amazon ECS Developer Guide.";

export function launchTask(service: EcsService, deployment: Deployment, fate: Fate): Task {
  const { world, cluster } = service;
  const id = randomBytes(16).toString("hex");
  const arn = world.arn("ecs", `task/${cluster.name}/${id}`);
  const task: Task = {
    id,
    arn,
    service,
    deployment,
    lastStatus: "PENDING",
    isHealthy: false,
    createdAt: world.date(),
  };
  expireTasks(cluster, world.now());
  cluster.tasks.set(id, task);
  service.tasks.add(task);
  world.background(live(task, fate));
  return task;
}

async function live(task: Task, fate: Fate): Promise<void> {
  const { world } = task.service;
  const survives = async (ms: number) => {
    await world.sleep(ms);
    return !task.end;
  };
  const fallback = fate.kind === "never-starts" ? FAULT_SECONDS : START_SECONDS;
  const startSeconds = containersOf(task).map(
    (each) => behaviourOf(world.scenario, each).startSeconds ?? fallback,
  );
  if (!(await survives(Math.max(0, ...startSeconds) * 1000))) return;
  if (fate.kind === "never-starts") {
    return fail(task, fate.end, `was unable to place a task. Reason: ${fate.end.stoppedReason}.`);
  }
  start(task);
  if (fate.kind !== "exits" && fate.kind !== "fails-checks") return becomeHealthy(task);

  let remainingMs = (fate.runSeconds ?? FAULT_SECONDS) * 1000;
  if (fate.kind === "exits" && remainingMs > HEALTHY_AFTER_MS) {
    if (!(await survives(HEALTHY_AFTER_MS))) return;
    becomeHealthy(task);
    remainingMs -= HEALTHY_AFTER_MS;
  }
  if (await survives(remainingMs))
    fail(task, fate.end, fate.kind === "exits" ? undefined : failedCheckEvent(task));
}

function start(task: Task): void {
  const { service } = task;
  task.lastStatus = "RUNNING";
  task.startedAt = service.world.date();
  for (const container of containersOf(task)) {
    const stream = streamOf(task, container);
    const behaviour = behaviourOf(service.world.scenario, container);
    if (stream) writeStream(stream, linesOf(behaviour), behaviour);
  }
  const targetGroup = task.deployment.settings.loadBalancers?.[0]?.targetGroupArn;
  if (targetGroup) announce(service, `registered 1 targets in (target-group ${targetGroup})`);
}

function becomeHealthy(task: Task): void {
  const { service, deployment } = task;
  task.isHealthy = true;
  const breaker = service.settings.deploymentConfiguration?.deploymentCircuitBreaker;
  if (breaker?.resetOnHealthyTask !== false) deployment.failedTasks = 0;
  changed(service);
}

function failedCheckEvent({ id, deployment }: Task): string {
  const { targetGroupArn, containerPort = 80 } = deployment.settings.loadBalancers?.[0] ?? {};
  if (!targetGroupArn) return `(task ${id}) failed container health checks.`;
  const reason = "Health checks failed with these codes: [500]";
  return `(task ${id}) (port ${containerPort}) is unhealthy in (target-group ${targetGroupArn}) due to (reason ${reason}).`;
}

function fail(task: Task, end: TaskEnd, event?: string): void {
  const { service, deployment } = task;
  if (event) announce(service, event);
  stopTask(task, end);
  deployment.failedTasks += 1;
  if (deployment.failedTasks === FAILURES_BEFORE_WARNING) {
    announce(service, `is unable to consistently start tasks successfully. ${TROUBLESHOOTING}`);
  }
}

/** The task is listed as stopped at once. Its exit codes follow a little later. */
export function stopTask(task: Task, end: TaskEnd): void {
  const { service } = task;
  const { world } = service;
  task.end = end;
  task.lastStatus = "DEPROVISIONING";
  task.stoppingAt = world.date();
  service.tasks.delete(task);
  service.cluster.stoppedTasks.add(task);
  changed(service);
  world.background(
    world.sleep(EXIT_CODE_LAG_MS).then(() => {
      task.lastStatus = "STOPPED";
      task.stoppedAt = world.date();
    }),
  );
}

/** Its log streams go with each task, which AWS would keep: a long crash loop must not fill the memory. */
export function expireTasks(cluster: Cluster, now: number): void {
  for (const task of cluster.stoppedTasks) {
    if (now - Number(task.stoppingAt) < STOPPED_TASK_LIFE_MS) return;
    cluster.stoppedTasks.delete(task);
    cluster.tasks.delete(task.id);
    for (const stream of containersOf(task).map((container) => streamOf(task, container))) {
      if (stream) dropStream(stream);
    }
  }
}

export const containersOf = (task: Task) => task.deployment.definition.containerDefinitions;

export const runtimeIdOf = (task: Task, container: ContainerDefinition) =>
  `${task.id}-${containersOf(task).indexOf(container) + 1}`;

function streamOf(task: Task, container: ContainerDefinition): StreamAddress | undefined {
  const { logDriver, options = {} } = container.logConfiguration ?? {};
  const { "awslogs-group": group, "awslogs-stream-prefix": prefix, "awslogs-region": region } = options;
  if (logDriver !== "awslogs" || !group) return undefined;
  const { world } = task.service;
  const name = prefix ? `${prefix}/${container.name}/${task.id}` : runtimeIdOf(task, container);
  return { world: world.account.world(region ?? world.region), group, name };
}
