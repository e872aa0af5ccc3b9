import { pageLimit } from "../paging.ts";
import { ServiceError } from "../service-error.ts";
import type { World } from "../world.ts";
import { describeEach, type Paging, pageSize } from "./batches.ts";
import { describeRevision, describeRollout, summariseRollout } from "./describe.ts";
import {
  type EcsService,
  invalidParameter,
  requireCluster,
  requireService,
  serviceIn,
  usesEcsController,
} from "./model.ts";
import { changed } from "./waiting.ts";

const rolloutsOf = (service?: EcsService) =>
  service?.isActive && usesEcsController(service) ? service.rollouts : [];

interface ListServiceDeploymentsInput extends Paging {
  cluster?: string;
  service?: string;
  status?: string[];
  createdAt?: { after?: number; before?: number };
}

export function ListServiceDeployments(input: ListServiceDeploymentsInput, world: World) {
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
  const size = pageLimit(world, pageSize(input, 20));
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

export function DescribeServiceDeployments(input: { serviceDeploymentArns?: string[] }, world: World) {
  const describe = (arn: string) => {
    const found = findRollout(world, arn);
    return found?.rollout.arn === arn ? describeRollout(found.service, found.rollout) : undefined;
  };
  return describeEach("serviceDeployments", 20, describe, input.serviceDeploymentArns);
}

export function DescribeServiceRevisions(input: { serviceRevisionArns?: string[] }, world: World) {
  const describe = (arn: string) => {
    const found = findRollout(world, arn);
    return found?.rollout.target.revisionArn === arn
      ? describeRevision(found.service, found.rollout.target)
      : undefined;
  };
  return describeEach("serviceRevisions", 20, describe, input.serviceRevisionArns);
}

export function ContinueServiceDeployment(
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
