import type { Service, ServiceEvent, Task } from "@aws-sdk/client-ecs";
import type { Aws } from "../aws/client/connection.ts";
import type { Finding } from "../core/finding.ts";
import { oldestFirst, primaryOf, timeOf } from "./adoption.ts";
import { imagesOf, readServices } from "./ecs-reader.ts";
import type { EcsFailure, EcsVerdict } from "./events.ts";
import { Evidence } from "./evidence.ts";
import { stateOf } from "./rollout.ts";
import { readServiceMessage } from "./service-events.ts";
import { rollbackEventOf } from "./setbacks.ts";
import { StoppedTaskFeed } from "./stopped-task-feed.ts";

/** `notices` name the reads that were denied or failed, and what is unknown for that reason. */
export type ServiceInspection =
  | { state: "missing" | "unreadable"; notices: Finding[] }
  | {
      state: "found";
      notices: Finding[];
      taskDefinition?: string;
      images: string[];
      desiredCount: number;
      runningCount: number;
      rollout: "in-progress" | "succeeded" | "failed";
      rolloutReason?: string;
      /** When ECS itself went back to the deployment that it now runs, in ISO 8601. */
      rolledBackAt?: string;
      /** Of the current deployment, for as far back as ECS remembers stopped tasks: about an hour. */
      failures: EcsFailure[];
    };

/** One read-only look at a service as it is now. This loads the ECS SDK, so import it only when there is one. */
export async function inspectService(aws: Aws, serviceArn: string): Promise<ServiceInspection> {
  const { notices, reader, isAmbiguous, service, diagnose } = await readService(aws, serviceArn);
  if (!service) return { state: isAmbiguous || notices.length > 0 ? "unreadable" : "missing", notices };

  const deployment = primaryOf(service);
  const taskDefinition = deployment?.taskDefinition ?? service.taskDefinition;
  const events = eventsSinceSteady(service, timeOf(deployment?.createdAt), Number.POSITIVE_INFINITY);
  const [definition, { failures }] = await Promise.all([
    reader.taskDefinition(taskDefinition),
    diagnose(({ startedBy }) => deployment !== undefined && startedBy === deployment.id, events),
  ]);
  return {
    state: "found",
    notices,
    taskDefinition,
    images: imagesOf(definition),
    desiredCount: service.desiredCount ?? 0,
    runningCount: service.runningCount ?? 0,
    rollout: deployment ? stateOf(deployment, service) : "succeeded",
    rolloutReason: deployment?.rolloutStateReason,
    rolledBackAt: rollbackEventOf(service)?.createdAt?.toISOString(),
    failures,
  };
}

type Diagnosis = Pick<EcsVerdict, "stoppedTasks" | "failures">;

/** Why the tasks of one `family:revision` failed, even if the service has since been rolled back. */
export async function diagnoseRevision(aws: Aws, serviceArn: string, revision: string): Promise<Diagnosis> {
  const { service, diagnose } = await readService(aws, serviceArn);
  if (!service) return { stoppedTasks: 0, failures: [] };
  const until = timeOf(rollbackEventOf(service)?.createdAt) || Number.POSITIVE_INFINITY;
  return diagnose(
    ({ taskDefinitionArn = "" }) => taskDefinitionArn.endsWith(`/${revision}`),
    eventsSinceSteady(service, 0, until),
  );
}

/** Events go back for weeks, and those before the service was last steady are history. */
function eventsSinceSteady({ events = [] }: Service, from: number, until: number): ServiceEvent[] {
  const within = oldestFirst(events).filter(
    ({ createdAt }) => timeOf(createdAt) >= from && timeOf(createdAt) <= until,
  );
  return within.slice(within.findLastIndex(({ message }) => message?.includes("steady state")) + 1);
}

export interface RunningRevision {
  /** By container name. */
  images: Map<string, string>;
  desiredCount: number;
}

/** What a service is set to run, or why that is not known. A service that is gone gives no reason. */
export async function readRunningRevision(
  aws: Aws,
  serviceArn: string,
): Promise<RunningRevision | { notices: Finding[] }> {
  const { notices, reader, service } = await readService(aws, serviceArn);
  const definition = await reader.taskDefinition(service?.taskDefinition);
  if (!definition) return { notices };
  const containers = definition.containerDefinitions ?? [];
  return {
    images: new Map(containers.map(({ name = "", image = "" }) => [name, image])),
    desiredCount: service?.desiredCount ?? 0,
  };
}

async function readService(aws: Aws, serviceArn: string) {
  const { found, access, reader, ...rest } = await readServices(aws, [serviceArn]);
  const [address, service] = [...found][0] ?? [];

  async function diagnose(isOfInterest: (task: Task) => boolean, events: ServiceEvent[]): Promise<Diagnosis> {
    const tasks = address ? await new StoppedTaskFeed(reader, address).rest() : [];
    const evidence = new Evidence({ aws, access, reader, closing: AbortSignal.abort() }, "release", () => {});
    const messages = events.map(({ message = "" }) => readServiceMessage(message));
    await evidence.add(oldestFirst(tasks.filter(isOfInterest)).reverse(), messages, service ?? {});
    const failures = await evidence.failures();
    aws.signal.throwIfAborted();
    return { stoppedTasks: evidence.stoppedTasks, failures };
  }

  return { ...rest, reader, service, diagnose };
}
