import { setTimeout } from "node:timers/promises";

export interface Clock {
  /** Milliseconds since the epoch, on a clock that never steps backwards. */
  now(): number;
  /** Rejects when `signal` aborts. */
  sleep(ms: number, signal?: AbortSignal): Promise<void>;
}

export const systemClock: Clock = {
  now: () => performance.timeOrigin + performance.now(),
  sleep: (ms, signal) => setTimeout(ms, undefined, { signal }),
};
