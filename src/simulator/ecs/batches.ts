import { invalidParameter } from "./model.ts";

export const MAX_PAGE = 100;

export interface Paging {
  maxResults?: number;
  nextToken?: string;
}

/** A batch read answers for what it finds, and lists the rest as failures. */
export function describeEach(
  field: string,
  limit: number,
  describe: (id: string) => object | undefined,
  ids: string[] = [],
) {
  if (ids.length === 0) throw invalidParameter(`${field} cannot be empty.`);
  if (ids.length > limit) throw invalidParameter(`${field} can have at most ${limit} items.`);
  const described = ids.map(describe);
  const failures = ids.filter((_, index) => !described[index]).map((arn) => ({ arn, reason: "MISSING" }));
  return { [field]: described.filter(Boolean), failures };
}

export function pageSize({ maxResults }: Paging, fallback: number): number {
  const size = maxResults ?? fallback;
  if (size < 1 || size > MAX_PAGE) throw invalidParameter(`maxResults must be between 1 and ${MAX_PAGE}.`);
  return size;
}
