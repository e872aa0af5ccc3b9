import { stripVTControlCharacters } from "node:util";
import type { Task, TaskDefinition } from "@aws-sdk/client-ecs";
import type { Aws } from "../aws/client/connection.ts";
import type { Access } from "./access.ts";
import type { EcsFailure } from "./events.ts";
import { idOf } from "./stopped-task.ts";

const LONGEST_LINE = 2_000;

export interface LogAddress {
  group: string;
  stream: string;
  region?: string;
}

/** Only the `awslogs` driver says where its lines go, and a container that never ran has none. */
export function logAddressOf(
  task: Task,
  definition: TaskDefinition | undefined,
  name: string | undefined,
): LogAddress | undefined {
  const container = task.containers?.find((candidate) => candidate.name === name);
  if (task.stopCode === "TaskFailedToStart" && container?.exitCode === undefined) return undefined;
  const config = definition?.containerDefinitions?.find((other) => other.name === name)?.logConfiguration;
  if (config?.logDriver !== "awslogs") return undefined;
  const { "awslogs-group": group, "awslogs-region": region, ...options } = config.options ?? {};
  const prefix = options["awslogs-stream-prefix"];
  const stream = prefix ? `${prefix}/${name}/${idOf(task.taskArn)}` : container?.runtimeId;
  return group && stream ? { group, stream, region } : undefined;
}

export async function readLog(aws: Aws, access: Access, address: LogAddress): Promise<EcsFailure["log"]> {
  const { lastMessages } = await import("./logs-reader.ts");
  const { group, stream, region = aws.region } = address;
  const there = region === aws.region ? aws : aws.with({ region });
  const messages = await access.attempt("logs:GetLogEvents", () => lastMessages(there, group, stream));
  const text = messages?.map(tidy).join("\n");
  return text ? { group, stream, text } : undefined;
}

/** Colours go first and a long line loses whole words, or either could split a secret and hide it from masking. */
function tidy(message: string): string {
  const line = stripVTControlCharacters(message).trimEnd();
  if (line.length <= LONGEST_LINE) return line;
  const kept = line.slice(0, LONGEST_LINE);
  return `${kept.slice(0, Math.max(0, ...[" ", '"'].map((mark) => kept.lastIndexOf(mark))))}…`;
}
