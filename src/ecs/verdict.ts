import type { EcsReplacer, EcsRollbackReport } from "./events.ts";
import { isEcsRollback, type Standing } from "./rollout.ts";
import type { ServiceUpdate } from "./service-update.ts";

type Conclusion =
  | { state: "succeeded"; success: true }
  | { state: "failed"; success: false; reason?: string; replacedBy?: EcsReplacer }
  | { state: "unknown" };

/** A release that was rolled back has failed, however steady the service is on the old revision. */
export function conclude(standing: Standing, update: ServiceUpdate, deploySucceeded?: boolean): Conclusion {
  if (update.isUndone && !isEcsRollback(standing)) {
    return { ...standing, state: "failed", success: false, replacedBy: "cloudformation-rollback" };
  }
  if (standing.state === "failed") return { ...standing, success: false };
  // CloudFormation calls a stack successful only once its services are stable.
  if (standing.state === "succeeded" || deploySucceeded) return { state: "succeeded", success: true };
  return deploySucceeded === false ? { state: "failed", success: false } : { state: "unknown" };
}

/** CloudFormation has the last word on a rollback that it ran, or that ECS was not seen to finish. */
export function concludeRollback(
  seen: EcsRollbackReport["state"] | undefined,
  { rollback }: ServiceUpdate,
): EcsRollbackReport["state"] | undefined {
  if (rollback?.end) return rollback.end.succeeded ? "succeeded" : "failed";
  return seen ?? (rollback && "in-progress");
}
