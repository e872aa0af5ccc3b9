import type { Deployment, Service } from "@aws-sdk/client-ecs";
import type { Aws } from "../aws/connection.ts";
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
      /** Of the current deployment, for as far back as ECS remembers stopped tasks: about an hour. */
      failures: EcsFailure[];
    };

/** One read-only look at a service as it is now. This loads the ECS SDK, so import it only when there is one. */
export async function inspectService(aws: Aws, serviceArn: string): Promise<ServiceInspection> {
  const notices: Finding[] = [];
  const access = new Access(aws, ({ type: _, ...finding }) => notices.push(finding));
  const reader = new EcsReader(aws, access);
  const [address, rival] = (await reader.locate(serviceArn)) ?? [];
  const service = address && (await reader.services([address])).get(address);
  aws.signal.throwIfAborted();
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
