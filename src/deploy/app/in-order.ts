import pLimit from "p-limit";
import { remembered } from "../../core/data.ts";

export interface Schedule<Item, Result> {
  /** What must go well before this item starts. It forms no cycle. */
  after(item: Item): Item[];
  concurrency: number;
  /** Reports a failure in its result, so that the other items can finish. */
  run(item: Item): Promise<Result>;
  wentWell(result: Result): boolean;
  skip(item: Item, blockers: Item[]): Result;
}

/** Starts each item the moment that those before it have gone well. The results keep the order of `items`. */
export function runInOrder<Item, Result>(items: Item[], schedule: Schedule<Item, Result>): Promise<Result[]> {
  const limit = pLimit(schedule.concurrency);
  const results = new Map<Item, Promise<Result>>();
  const resultOf = (item: Item): Promise<Result> =>
    remembered(results, item, async () => {
      const before = schedule.after(item);
      const wentWell = (await Promise.all(before.map(resultOf))).map(schedule.wentWell);
      const blockers = before.filter((_, index) => !wentWell[index]);
      return blockers.length > 0 ? schedule.skip(item, blockers) : limit(() => schedule.run(item));
    });
  return Promise.all(items.map(resultOf));
}
