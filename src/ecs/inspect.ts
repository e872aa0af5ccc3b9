import type { Deployment, Service } from "@aws-sdk/client-ecs";
import type { Aws } from "../aws/client/connection.ts";
import type { Finding } from "../core/finding.ts";
import { Access } from "./access.ts";
import { oldestFirst, primaryOf, timeOf } from "./adoption.ts";
import { EcsReader, imagesOf } from "./ecs-reader.ts";
import type { EcsFailure } from "./events.ts";
import { Evidence } from "./evidence.ts";
import { stateOf } from "./rollout.ts";
import { readServiceMessage, type ServiceMessage } from "./service-events.ts";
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
  const { notices, access, reader, address, rival, service } = await readService(aws, serviceArn);
  if (rival) return { state: "unreadable", notices };
  const deployment = primaryOf(service);
  if (!address || service?.status !== "ACTIVE") {
    return { state: notices.length > 0 ? "unreadable" : "missing", notices };
  }

  const taskDefinition = deployment?.taskDefinition ?? service.taskDefinition;
  const rollout = deployment ? stateOf(deployment, service) : "succeeded";
  const { desiredCount = 0, runningCount = 0 } = service;
  const [definition, tasks] = await Promise.all([
    reader.taskDefinition(taskDefinition),
    new StoppedTaskFeed(reader, address).rest(),
  ]);
  const evidence = new Evidence({ aws, access, reader, closing: AbortSignal.abort() }, "release", () => {});
  const newestFirst = oldestFirst(
    tasks.filter(({ startedBy }) => deployment && startedBy === deployment.id),
  ).reverse();
  await evidence.add(newestFirst, messagesSinceSteady(service, deployment), service);
  const failures = await evidence.failures();
  aws.signal.throwIfAborted();
  const rolloutReason = deployment?.rolloutStateReason;
  const rollback = service.events?.find(({ message }) =>
    message?.includes(`rolling back to deployment ${deployment?.id}`),
  );
  const images = imagesOf(definition);
  return {
    state: "found",
    notices,
    taskDefinition,
    images,
    desiredCount,
    runningCount,
    rollout,
    rolloutReason,
    rolledBackAt: rollback?.createdAt?.toISOString(),
    failures,
  };
}

/** Events go back for weeks, and those before the service was last steady are history. */
function messagesSinceSteady({ events = [] }: Service, deployment: Deployment | undefined): ServiceMessage[] {
  const steady = events.find(({ message }) => message?.includes("steady state"));
  const since = Math.max(timeOf(steady?.createdAt), timeOf(deployment?.createdAt));
  const recent = oldestFirst(events).filter(({ createdAt }) => timeOf(createdAt) >= since);
  return recent.map(({ message = "" }) => readServiceMessage(message));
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
  const { notices, reader, rival, service } = await readService(aws, serviceArn);
  const isFound = !rival && service?.status === "ACTIVE";
  const definition = isFound ? await reader.taskDefinition(service.taskDefinition) : undefined;
  if (!definition) return { notices };
  const containers = definition.containerDefinitions ?? [];
  return {
    images: new Map(containers.map(({ name = "", image = "" }) => [name, image])),
    desiredCount: service?.desiredCount ?? 0,
  };
}

async function readService(aws: Aws, serviceArn: string) {
  const notices: Finding[] = [];
  const access = new Access(aws, ({ type: _, ...finding }) => notices.push(finding));
  const reader = new EcsReader(aws, access);
  const [address, rival] = (await reader.locate(serviceArn)) ?? [];
  const service = address && (await reader.services([address])).get(address);
  aws.signal.throwIfAborted();
  return { notices, access, reader, address, rival, service };
}
