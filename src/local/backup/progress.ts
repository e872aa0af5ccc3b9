import { setImmediate } from "node:timers/promises";
import type { LocalEvent } from "../events.ts";

export interface BackupProgressEvent {
  type: "backup-progress";
  step: "copying" | "verifying" | "staging";
  bytes: number;
  totalBytes: number;
}

export type BackupEvent = LocalEvent | BackupProgressEvent;

export interface Watcher {
  signal?: AbortSignal;
  onEvent?: (event: BackupEvent) => void;
}

/** A job of synchronous calls, which are several times faster on small files. It yields the bytes done so far. */
export type Job<T> = Generator<number, T>;

const PAUSE_EVERY_MS = 100;

/** Runs a job, pausing now and then to report progress and to let a signal in. */
export async function runJob<T>(
  step: BackupProgressEvent["step"],
  totalBytes: number,
  { signal, onEvent }: Watcher,
  job: Job<T>,
): Promise<T> {
  const report = (bytes: number) => onEvent?.({ type: "backup-progress", step, bytes, totalBytes });
  let pauseAt = 0;
  try {
    for (let next = job.next(); ; next = job.next()) {
      if (next.done) {
        report(totalBytes);
        return next.value;
      }
      if (performance.now() < pauseAt) continue;
      report(next.value);
      await setImmediate();
      signal?.throwIfAborted();
      pauseAt = performance.now() + PAUSE_EVERY_MS;
    }
  } finally {
    // Closes whatever file an abandoned job has open.
    job.return(undefined as T);
  }
}
