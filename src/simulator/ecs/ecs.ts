import { pageLimit } from "../paging.ts";
import { jsonService } from "../protocols/json.ts";
import { ServiceError } from "../service-error.ts";
import type { World } from "../world.ts";
import { describeEach, MAX_PAGE, type Paging, pageSize } from "./batches.ts";
import { describeService, describeTask } from "./describe.ts";
import { invalidParameter, nameIn, requireCluster, requireService, type Settings } from "./model.ts";
import * as rolloutActions from "./rollout-actions.ts";
import { configureService } from "./services.ts";
import {
  registerTaskDefinition,
  requireTaskDefinition,
  type TaskDefinitionInput,
} from "./task-definitions.ts";
import { expireTasks } from "./tasks.ts";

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
  const size = pageLimit(world, pageSize(input, MAX_PAGE));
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

export const ecs = jsonService({
  name: "ecs",
  target: "AmazonEC2ContainerServiceV20141113",
  version: "1.1",
  actions: {
    DescribeServices,
    UpdateService,
    ListTasks,
    DescribeTasks,
    ...rolloutActions,
    RegisterTaskDefinition(input: TaskDefinitionInput, world) {
      if (!input.family) throw new ServiceError("ClientException", "Family cannot be blank.");
      return { taskDefinition: registerTaskDefinition(world, input) };
    },
    DescribeTaskDefinition: (input: { taskDefinition?: string }, world) => ({
      taskDefinition: requireTaskDefinition(world, input.taskDefinition),
    }),
  },
});
