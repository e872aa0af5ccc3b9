import type { World } from "../world.ts";

const bucketsByName = () => new Map<string, Map<string, Buffer>>();

/** The text of the object at a path-style or virtual-host URL, if there is one. */
export function readObjectAt(world: World, url: string): string | undefined {
  const [, bucket = "", ...key] = new URL(url).pathname.split("/");
  return world.account.state(bucketsByName).get(bucket)?.get(key.join("/"))?.toString();
}
