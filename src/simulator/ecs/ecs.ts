import { jsonService } from "../protocols/json.ts";
import { ServiceError } from "../service-error.ts";
import type { World } from "../world.ts";
import {
  describeRevision,
  describeRollout,
  describeService,
  describeTask,
  summariseRollout,
} from "./describe.ts";
import {
  changed,
  type EcsService,
  invalidParameter,
  nameIn,
  requireCluster,
  requireService,
  type Settings,
  serviceIn,
  usesEcsController,
} from "./model.ts";
import { configureService } from "./services.ts";
import {
  registerTaskDefinition,
  requireTaskDefinition,
  type TaskDefinitionInput,
} from "./task-definitions.ts";
import { expireTasks } from "./tasks.ts";

const MAX_PAGE = 100;

interface Paging {
  maxResults?: number;
  nextToken?: string;
}

/** A batch read answers for what it finds, and lists the rest as failures. */
function describeEach(
  field: string,
  limit: number,
  describe: (id: string) => object | undefined,
  ids: string[] = [],
) {
  if (ids.length === 0) throw invalidParameter(`${field} cannot be empty.`);
  if (ids.length > limit) throw invalidParameter(`${field} can have at most ${limit} items.`);
  const described = ids.map(describe);
  const failures = ids.filter((_, index) => !described[index]).map((arn) => ({ arn, reason: "MISSING" }));
  return { [field]: described.filter(Boolean), failures };
}

function pageSize({ maxResults }: Paging, fallback: number): number {
  const size = maxResults ?? fallback;
  if (size < 1 || size > MAX_PAGE) throw invalidParameter(`maxResults must be between 1 and ${MAX_PAGE}.`);
  return size;
}

function DescribeServices(input: { cluster?: string; services?: string[] }, world: World) {
  const cluster = requireCluster(world, input.cluster);
  const describe = (id: string) => {
    const service = cluster.services.get(nameIn(id));
    return service && describeService(service);
  };
  return describeEach("services", 10, describe, input.services);
}

type UpdateServiceInput = Partial<Settings> & {
  cluster?: string;
  service?: string;
  forceNewDeployment?: boolean;
};

function UpdateService(input: UpdateServiceInput, world: World) {
  const { cluster, service: name, forceNewDeployment = false, ...changes } = input;
  const service = requireService(requireCluster(world, cluster), name);
  if (!service.isActive) throw new ServiceError("ServiceNotActiveException", "Service was not ACTIVE.");
  if (changes.taskDefinition && requireTaskDefinition(world, changes.taskDefinition).status !== "ACTIVE") {
    throw new ServiceError("ClientException", "TaskDefinition is inactive");
  }
  configureService(service, { ...service.settings, ...changes }, forceNewDeployment);
  return { service: describeService(service) };
}

interface ListTasksInput extends Paging {
  cluster?: string;
  serviceName?: string;
  family?: string;
  startedBy?: string;
  desiredStatus?: string;
}

/** ECS promises no order. This one is by task id, which says nothing about age. */
function ListTasks(input: ListTasksInput, world: World) {
  const { serviceName, family, startedBy, desiredStatus, nextToken = "" } = input;
  const cluster = requireCluster(world, input.cluster);
  if (startedBy && (serviceName || family || desiredStatus)) {
    throw invalidParameter("startedBy cannot be specified with other filters.");
  }
  const service = serviceName ? requireService(cluster, serviceName) : undefined;
  const size = pageSize(input, MAX_PAGE);
  expireTasks(cluster, world.now());
  const tasks = [...cluster.tasks.values()]
    .filter(
      (task) => task.id > nextToken && (task.end ? "STOPPED" : "RUNNING") === (desiredStatus ?? "RUNNING"),
    )
    .filter((task) => !service || (task.service === service && service.isActive))
    .filter(({ deployment }) => !family || deployment.definition.family === family)
    .filter(({ deployment }) => !startedBy || deployment.id === startedBy)
    .sort((a, b) => (a.id < b.id ? -1 : 1));
  const page = tasks.slice(0, size);
  return {
    taskArns: page.map((task) => task.arn),
    nextToken: tasks.length > size ? page.at(-1)?.id : undefined,
  };
}

function DescribeTasks(input: { cluster?: string; tasks?: string[] }, world: World) {
  const cluster = requireCluster(world, input.cluster);
  expireTasks(cluster, world.now());
  const describe = (id: string) => {
    const task = cluster.tasks.get(nameIn(id));
    return task && describeTask(task);
  };
  return describeEach("tasks", 100, describe, input.tasks);
}

const rolloutsOf = (service?: EcsService) =>
  service?.isActive && usesEcsController(service) ? service.rollouts : [];

interface ListServiceDeploymentsInput extends Paging {
  cluster?: string;
  service?: string;
  status?: string[];
  createdAt?: { after?: number; before?: number };
}

function ListServiceDeployments(input: ListServiceDeploymentsInput, world: World) {
  const cluster = requireCluster(world, input.cluster ?? input.service?.split("/")[1]);
  const service = requireService(cluster, input.service);
  const { after = 0, before = Number.POSITIVE_INFINITY } = input.createdAt ?? {};
  const all = rolloutsOf(service);
  const start = Math.max(
    0,
    all.findIndex(({ arn }) => arn === input.nextToken),
  );
  const rollouts = all
    .slice(start)
    .filter(({ status }) => input.status?.includes(status) ?? true)
    .filter(({ createdAt }) => Number(createdAt) / 1000 > after && Number(createdAt) / 1000 < before);
  const size = pageSize(input, 20);
  return {
    serviceDeployments: rollouts.slice(0, size).map((rollout) => ({
      ...summariseRollout(service, rollout),
      targetServiceRevisionArn: rollout.target.revisionArn,
    })),
    nextToken: rollouts[size]?.arn,
  };
}

/** By its own ARN, or by that of the revision which it deploys. */
function findRollout(world: World, arn: string) {
  const service = serviceIn(world, arn);
  const rollout = rolloutsOf(service).find((each) => each.arn === arn || each.target.revisionArn === arn);
  return service && rollout && { service, rollout };
}

function DescribeServiceDeployments(input: { serviceDeploymentArns?: string[] }, world: World) {
  const describe = (arn: string) => {
    const found = findRollout(world, arn);
    return found?.rollout.arn === arn ? describeRollout(found.service, found.rollout) : undefined;
  };
  return describeEach("serviceDeployments", 20, describe, input.serviceDeploymentArns);
}

function DescribeServiceRevisions(input: { serviceRevisionArns?: string[] }, world: World) {
  const describe = (arn: string) => {
    const found = findRollout(world, arn);
    return found?.rollout.target.revisionArn === arn
      ? describeRevision(found.service, found.rollout.target)
      : undefined;
  };
  return describeEach("serviceRevisions", 20, describe, input.serviceRevisionArns);
}

function ContinueServiceDeployment(
  input: { serviceDeploymentArn?: string; hookId?: string; action?: string },
  world: World,
) {
  const found = findRollout(world, input.serviceDeploymentArn ?? "");
  if (!found) throw new ServiceError("ServiceDeploymentNotFoundException", "Service deployment not found.");
  const hook = found.rollout.hooks.find(({ hookId }) => hookId === input.hookId);
  if (hook?.status !== "AWAITING_ACTION") throw invalidParameter("The hook is not awaiting an action.");
  hook.status = input.action === "ROLLBACK" ? "FAILED" : "SUCCEEDED";
  changed(found.service);
  return { serviceDeploymentArn: found.rollout.arn };
}

export const ecs = jsonService({
  name: "ecs",
  target: "AmazonEC2ContainerServiceV20141113",
  version: "1.1",
  actions: {
    DescribeServices,
    UpdateService,
    ListTasks,
    DescribeTasks,
    ListServiceDeployments,
    DescribeServiceDeployments,
    DescribeServiceRevisions,
    ContinueServiceDeployment,
    RegisterTaskDefinition(input: TaskDefinitionInput, world) {
      if (!input.family) throw new ServiceError("ClientException", "Family cannot be blank.");
      return { taskDefinition: registerTaskDefinition(world, input) };
    },
    DescribeTaskDefinition: (input: { taskDefinition?: string }, world) => ({
      taskDefinition: requireTaskDefinition(world, input.taskDefinition),
    }),
  },
});
