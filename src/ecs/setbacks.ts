import type { Service, ServiceEvent } from "@aws-sdk/client-ecs";
import type { Aws } from "../aws/client/connection.ts";
import type { Finding } from "../core/finding.ts";
import { primaryOf } from "./adoption.ts";
import { readServices } from "./ecs-reader.ts";
import type { EcsVerdict } from "./events.ts";
import { stateOf, triggerOf } from "./rollout.ts";

/** ECS gave a deployment up: it went back to an earlier one, which `rollback` tells of, or stays on the failed one. */
export interface Setback extends Pick<EcsVerdict, "serviceArn" | "replacedBy" | "reason" | "rollback"> {
  /** The task definition that the service is set to. */
  running?: string;
  /** When that deployment was made, in ISO 8601. Reviving one does not make it anew. */
  runningSince: string;
}

/** One call for every ten services of a cluster. */
export async function readSetbacks(
  aws: Aws,
  serviceArns: string[],
): Promise<{ byArn: Map<string, Setback>; notices: Finding[] }> {
  const { found, notices } = await readServices(aws, serviceArns);
  const setbacks = [...found].flatMap(([{ arn }, service]) => setbackOf(arn, service) ?? []);
  return { byArn: new Map(setbacks.map((setback) => [setback.serviceArn, setback])), notices };
}

/** The event with which ECS itself went back to the deployment that it now runs. It keeps the last 100. */
export function rollbackEventOf(service: Service): ServiceEvent | undefined {
  const words = `rolling back to deployment ${primaryOf(service)?.id}`;
  return service.events?.find(({ message }) => message?.includes(words));
}

function setbackOf(serviceArn: string, service: Service): Setback | undefined {
  const deployment = primaryOf(service);
  if (!deployment) return undefined;
  const state = stateOf(deployment, service);
  const runningSince = deployment.createdAt?.toISOString() ?? "";
  const facts = { serviceArn, running: deployment.taskDefinition, runningSince };
  if (!rollbackEventOf(service))
    return state === "failed" ? { ...facts, reason: deployment.rolloutStateReason } : undefined;
  const failure = service.events?.find(({ message }) => message?.includes(") deployment failed"));
  const reason = failure?.message?.replace(/^.*\) /, "");
  return { ...facts, reason, replacedBy: triggerOf(undefined, reason), rollback: { state, failures: [] } };
}
