import type { Provider } from "../provider.ts";
import type { ImageBehaviour } from "../scenario.ts";
import type { World } from "../world.ts";

export interface LogStream {
  events: Array<{ timestamp: number; ingestionTime: number; message: string }>;
  /** How many empty pages a reader gets before the first line. */
  emptyPages: number;
}

export interface StreamAddress {
  world: World;
  group: string;
  name: string;
}

type LogGroup = Map<string, LogStream> | "deleted";

const groupsByName = () => new Map<string, LogGroup>();

export function streamsIn(world: World, group: string): Map<string, LogStream> | undefined {
  const streams = world.state(groupsByName).get(group);
  return streams === "deleted" ? undefined : streams;
}

/** A group that nothing here created stands for one that the account had already. A deleted one stays so. */
export function writeStream(
  { world, group, name }: StreamAddress,
  lines: string[],
  behaviour: ImageBehaviour,
): void {
  const { logDelaySeconds = 0, emptyLogPages = 0 } = behaviour;
  if (!world.state(groupsByName).has(group)) createGroup(world, group);
  const timestamp = Math.floor(world.now());
  const ingestionTime = timestamp + Math.round(logDelaySeconds * 1000);
  const events = lines.map((message) => ({ timestamp, ingestionTime, message }));
  streamsIn(world, group)?.set(name, { events, emptyPages: emptyLogPages });
}

export function dropStream({ world, group, name }: StreamAddress): void {
  streamsIn(world, group)?.delete(name);
}

function createGroup(world: World, name: string) {
  world.state(groupsByName).set(name, streamsIn(world, name) ?? new Map());
  return { physicalId: name, attributes: { Arn: world.arn("logs", `log-group:${name}:*`) } };
}

export const logGroupProvider: Provider = {
  create: ({ world, physicalName }) => createGroup(world, physicalName),
  update: ({ world, physicalId }) => createGroup(world, physicalId),
  delete({ world, physicalId }) {
    world.state(groupsByName).set(physicalId, "deleted");
  },
};
