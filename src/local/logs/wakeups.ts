import { type FSWatcher, watch } from "node:fs";

/** Sleeps until something changes in a folder. */
export interface Wakeups {
  /** Resolves on a change since the last call, after `timeoutMs`, or when `signal` aborts. */
  next(timeoutMs: number, signal?: AbortSignal): Promise<void>;
  close(): void;
}

/**
 * Each watch ends at its first event and is renewed by `next`, so a flood of writes costs one wakeup. A folder
 * that cannot be watched is still looked at after each timeout.
 */
export function wakeOnChange(...folders: string[]): Wakeups {
  const watchers = new Map<string, FSWatcher>();
  let wake: (() => void) | undefined;

  function arm(folder: string): boolean {
    const end = () => {
      watchers.get(folder)?.close();
      watchers.delete(folder);
      wake?.();
    };
    try {
      watchers.set(folder, watch(folder, end).on("error", end));
      return true;
    } catch {
      return false;
    }
  }
  return {
    next(timeoutMs, signal) {
      // What changed while a folder was not watched has to be looked for before sleeping.
      const renewed = folders.filter((folder) => !watchers.has(folder) && arm(folder));
      if (renewed.length > 0 || signal?.aborted) return Promise.resolve();
      return new Promise((resolve) => {
        const done = () => {
          clearTimeout(timer);
          signal?.removeEventListener("abort", done);
          resolve();
        };
        const timer = setTimeout(done, timeoutMs);
        signal?.addEventListener("abort", done);
        wake = done;
      });
    },
    close() {
      for (const watcher of watchers.values()) watcher.close();
    },
  };
}
