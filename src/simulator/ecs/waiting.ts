import { once } from "node:events";
import type { EcsService } from "./model.ts";

/** Wakes whatever waits in `until`. */
export function changed(service: EcsService): void {
  service.changes.emit("change");
}

export async function until(
  service: EcsService,
  isReached: () => boolean,
  signal?: AbortSignal,
): Promise<void> {
  while (!isReached()) await once(service.changes, "change", { signal });
  signal?.throwIfAborted();
}

/** Runs the contenders side by side, and aborts the rest once one has settled. */
export async function firstOf<T>(
  signal: AbortSignal,
  ...contenders: Array<(signal: AbortSignal) => Promise<T>>
): Promise<T> {
  const decided = new AbortController();
  const either = AbortSignal.any([signal, decided.signal]);
  try {
    const winner = await Promise.race(contenders.map((run) => run(either)));
    signal.throwIfAborted();
    return winner;
  } finally {
    decided.abort();
  }
}
