import { type Deployment, type EcsService, usesEcsController } from "./model.ts";

/** The number of failures that trips the circuit breaker, or nothing when the service has none. */
export function thresholdOf(service: EcsService): number | undefined {
  const breaker = service.settings.deploymentConfiguration?.deploymentCircuitBreaker;
  if (!breaker?.enable || !usesEcsController(service)) return undefined;
  const { type, value } = breaker.thresholdConfiguration ?? { type: "BOUNDED_PERCENT", value: 50 };
  const share = Math.ceil((service.settings.desiredCount * value) / 100);
  if (type === "COUNT") return value;
  return type === "UNBOUNDED_PERCENT" ? Math.max(1, share) : Math.min(200, Math.max(3, share));
}

export function hasTripped(service: EcsService, deployment: Deployment): boolean {
  return deployment.failedTasks >= (thresholdOf(service) ?? Number.POSITIVE_INFINITY);
}
