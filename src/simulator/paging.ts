import { ServiceError } from "./service-error.ts";
import type { World } from "./world.ts";

const DEFAULT_SIZE = 100;

/** The most that a page holds: what the call allows, or less where the scenario says so. */
export const pageLimit = (world: World, most = DEFAULT_SIZE) =>
  Math.min(most, world.scenario.pageSize ?? most);

const tokenFor = (position: number) => Buffer.from(`at:${position}`).toString("base64url");

function positionOf(token: string): number {
  const position = /^at:(\d+)$/.exec(Buffer.from(token, "base64url").toString())?.[1];
  if (position === undefined) throw new ServiceError("ValidationError", "Invalid NextToken");
  return Number(position);
}

export function pageOf<T>(world: World, all: readonly T[], token?: string, most?: number) {
  const start = token ? positionOf(token) : 0;
  const end = start + pageLimit(world, most);
  return { items: all.slice(start, end), next: end < all.length ? tokenFor(end) : undefined };
}

/** Pages back from the first `count` items of a log. What is appended meanwhile does not shift later pages. */
export function pageNewestFirst<T>(world: World, log: readonly T[], count: number, token?: string) {
  const end = token ? positionOf(token) : count;
  const start = Math.max(0, end - pageLimit(world));
  return { items: log.slice(start, end).reverse(), next: start > 0 ? tokenFor(start) : undefined };
}
