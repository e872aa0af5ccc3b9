import { setTimeout } from "node:timers/promises";

/** A clock that runs `factor` times faster than real time. Give the same one to product and simulator. */
export function fastClock(factor) {
  const start = { epochMs: Date.now(), elapsedMs: performance.now() };
  return {
    now: () => start.epochMs + (performance.now() - start.elapsedMs) * factor,
    sleep: (ms, signal) => setTimeout(ms / factor, undefined, { signal }),
  };
}
