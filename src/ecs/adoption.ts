import type { Deployment, Service, Task } from "@aws-sdk/client-ecs";
import { isDuringRelease, type ServiceUpdate } from "./service-update.ts";

export const timeOf = (time: Date | undefined): number => time?.getTime() ?? 0;

export function oldestFirst<T extends { createdAt?: Date }>(items: readonly T[] = []): T[] {
  return items.toSorted((a, b) => timeOf(a.createdAt) - timeOf(b.createdAt));
}

export function primaryOf(service: Service | undefined): Deployment | undefined {
  return service?.deployments?.find((deployment) => deployment.status === "PRIMARY");
}

/** Of deployments, or of their records, the one that CloudFormation started: the first made while it worked. */
export function startedByRelease<T extends { createdAt?: Date }>(
  update: ServiceUpdate,
  candidates: readonly T[] | undefined,
): T | undefined {
  return oldestFirst(candidates).find(({ createdAt }) => isDuringRelease(update, createdAt));
}

/**
 * A replaced deployment leaves the service's list within a minute, but its stopped tasks still name it.
 * Where its task definition is not known, any but the one that the service went back to will do.
 */
export function taskOfDepartedRelease(
  update: ServiceUpdate,
  service: Service | undefined,
  tasks: readonly Task[],
  taskDefinition: string | undefined,
): Task | undefined {
  const listed = new Set(service?.deployments?.map(({ id }) => id));
  const candidates = tasks.filter(
    ({ startedBy, taskDefinitionArn }) =>
      startedBy?.startsWith("ecs-svc/") &&
      !listed.has(startedBy) &&
      (taskDefinition
        ? taskDefinitionArn === taskDefinition
        : taskDefinitionArn !== primaryOf(service)?.taskDefinition),
  );
  return startedByRelease(update, candidates);
}
