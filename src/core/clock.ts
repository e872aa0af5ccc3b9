import { setTimeout } from "node:timers/promises";

export interface Clock {
  /** Milliseconds since the epoch, on a clock that never steps backwards. */
  now(): number;
  /** Rejects when `signal` aborts. */
  sleep(ms: number, signal?: AbortSignal): Promise<void>;
}

// `performance` would give the same, and takes milliseconds to load.
const STARTED_AT = Date.now() - process.uptime() * 1000;

export const systemClock: Clock = {
  now: () => STARTED_AT + process.uptime() * 1000,
  sleep: (ms, signal) => setTimeout(ms, undefined, { signal }),
};
