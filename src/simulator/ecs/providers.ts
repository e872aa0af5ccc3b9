import { handlerFailure, type Provider, type ResourceRequest } from "../provider.ts";
import { toApiShape } from "./api-shape.ts";
import { clustersOf } from "./model.ts";
import { createCluster } from "./services.ts";
import { findTaskDefinition, registerTaskDefinition, type TaskDefinitionInput } from "./task-definitions.ts";

function provideCluster({ world }: ResourceRequest, name: string) {
  return { physicalId: name, attributes: { Arn: createCluster(world, name).arn } };
}

export const clusterProvider: Provider = {
  create: (request) => provideCluster(request, request.physicalName),
  update: (request) => provideCluster(request, request.physicalId),
  delete({ world, physicalId }) {
    const cluster = clustersOf(world).get(physicalId);
    if (!cluster) return;
    if ([...cluster.services.values()].some((service) => service.isActive)) {
      const cause = "DeleteClusters SDK Error: The Cluster cannot be deleted while Services are active.";
      throw handlerFailure(`Error occurred during operation '${cause}'.`);
    }
    cluster.isActive = false;
    for (const evidence of [cluster.services, cluster.tasks, cluster.stoppedTasks]) evidence.clear();
  },
};

const taskDefinitionAt = (arn: string) => ({ physicalId: arn, attributes: { TaskDefinitionArn: arn } });

export const taskDefinitionProvider: Provider = {
  create({ world, physicalName, properties }) {
    const input = toApiShape({ Family: physicalName, ...properties }) as TaskDefinitionInput;
    return taskDefinitionAt(registerTaskDefinition(world, input).taskDefinitionArn);
  },
  update: ({ physicalId }) => taskDefinitionAt(physicalId),
  delete({ world, physicalId }) {
    const definition = findTaskDefinition(world, physicalId);
    if (definition) definition.status = "INACTIVE";
  },
};
