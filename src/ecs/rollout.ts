import type { Deployment, Service, ServiceDeployment } from "@aws-sdk/client-ecs";
import { primaryOf, timeOf } from "./adoption.ts";
import type { EcsProgress, EcsReplacer, EcsRollbackReport, EcsWait } from "./events.ts";
import type { ServiceUpdate } from "./service-update.ts";

/** The supervised deployment. Its id is unknown when only its record is left. */
export interface Release {
  id?: string;
  createdAt: number;
  taskDefinition?: string;
}

/** One look at a service. The record outlasts a rollback, and is absent without the permission to read it. */
export interface Sighting {
  service: Service;
  record?: ServiceDeployment;
}

export type Standing =
  { state: "in-progress" | "succeeded" } | { state: "failed"; reason?: string; replacedBy?: EcsReplacer };

export function isEcsRollback(standing: Standing): boolean {
  const replacedBy = standing.state === "failed" ? standing.replacedBy : undefined;
  return replacedBy === "circuit-breaker" || replacedBy === "alarm" || replacedBy === "ecs-rollback";
}

/** Where the release stands now. What was seen before counts too, since a failed deployment soon disappears. */
export function judgeRelease(
  before: Standing,
  release: Release,
  update: ServiceUpdate,
  { service, record }: Sighting,
): Standing {
  const own = service.deployments?.find(({ id }) => id === release.id);
  const successor = successorOf(release, service);
  const isRevived = successor && timeOf(successor.createdAt) < release.createdAt;
  // A first deployment has nothing to go back to, and its record calls that a failed rollback.
  const isStranded =
    record?.status === "ROLLBACK_FAILED" && !successor && !record.rollback?.serviceRevisionArn;
  const isRecorded = record?.status?.startsWith("ROLLBACK_") && !isStranded;
  if (isEcsRollback(before) && !isRecorded && own?.status === "PRIMARY" && own.rolloutState !== "FAILED") {
    // What passed for a rollback was a stale read from before the release began.
    return { state: "in-progress" };
  }
  if (isEcsRollback(before) && !isStranded) return before;
  const reason =
    (before.state === "failed" && before.reason) || failureReason(release, own, { service, record });

  const hasFailed =
    before.state === "failed" || own?.rolloutState === "FAILED" || record?.status === "STOPPED";
  if (isRecorded || (isRevived && (hasFailed || !record))) {
    return { state: "failed", reason, replacedBy: triggerOf(record, reason) };
  }
  if (before.state === "succeeded" || record?.status === "SUCCESSFUL") return { state: "succeeded" };
  if (own?.rolloutState === "FAILED") return { state: "failed", reason };
  if (isRevived) return before;

  if (successor) {
    // A forced redeployment of the same revision, or one made after the stack was done, fails nothing.
    const { end } = update.release;
    const isLater = end?.succeeded && timeOf(successor.createdAt) > end.at;
    if (isLater || successor.taskDefinition === release.taskDefinition) return before;
    return { state: "failed", reason, replacedBy: "another-deployment" };
  }
  if (record?.status === "STOPPED" || isStranded) return { state: "failed", reason };
  const isDone = !record && own && stateOf(own, service) === "succeeded";
  return isDone ? { state: "succeeded" } : before;
}

/** The deployment that has taken the release's place. */
export function successorOf(release: Release, service: Service): Deployment | undefined {
  const primary = primaryOf(service);
  return primary?.id === release.id ? undefined : primary;
}

export function stateOf(deployment: Deployment, service: Service): EcsRollbackReport["state"] {
  const { rolloutState, runningCount, desiredCount } = deployment;
  if (rolloutState === "FAILED") return "failed";
  // Behind a Classic Load Balancer there is no rollout state.
  const isSteady = !rolloutState && service.deployments?.length === 1 && runningCount === desiredCount;
  return rolloutState === "COMPLETED" || isSteady ? "succeeded" : "in-progress";
}

export function waitOf(record: ServiceDeployment | undefined): EcsWait | undefined {
  if (record?.status !== "IN_PROGRESS" && record?.status !== "ROLLBACK_IN_PROGRESS") return undefined;
  const hook = record.lifecycleHookDetails?.find(({ status }) => status === "AWAITING_ACTION");
  if (hook) return { kind: "paused-hook", hookId: hook.hookId, expiresAt: hook.expiresAt?.toISOString() };
  if (record.lifecycleStage !== "BAKE_TIME") return undefined;
  return { kind: "bake-time", minutes: record.deploymentConfiguration?.bakeTimeInMinutes };
}

export function countsOf(deployment: Deployment, service: Service): Omit<EcsProgress, "failed"> {
  const others = (service.deployments ?? []).filter(({ id }) => id !== deployment.id);
  return {
    // A deployment's own desired count climbs in steps, so only the service's says where it is going.
    desired: Math.max(service.desiredCount ?? 0, deployment.desiredCount ?? 0),
    running: deployment.runningCount ?? 0,
    pending: deployment.pendingCount ?? 0,
    old: others.reduce((sum, { runningCount = 0 }) => sum + runningCount, 0),
  };
}

function failureReason(release: Release, own: Deployment | undefined, { service, record }: Sighting) {
  if (own?.rolloutState === "FAILED") return own.rolloutStateReason;
  const announced = service.events?.find(({ message }) =>
    message?.includes(`${release.id}) deployment failed`),
  );
  return record?.rollback?.reason ?? announced?.message?.replace(/^.*\) /, "") ?? record?.statusReason;
}

function triggerOf(record: ServiceDeployment | undefined, reason = ""): EcsReplacer {
  if (record?.alarms?.status === "TRIGGERED") return "alarm";
  if (record?.deploymentCircuitBreaker?.status === "TRIGGERED") return "circuit-breaker";
  if (/alarm/i.test(reason)) return "alarm";
  return /circuit breaker|tasks failed to start/i.test(reason) ? "circuit-breaker" : "ecs-rollback";
}
