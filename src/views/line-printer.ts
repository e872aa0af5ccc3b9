import type { Terminal } from "./terminal.ts";

/** Wraps between words on a terminal. A log gets whole lines, and never loads the code that wraps. */
export async function linePrinter({
  isLive,
}: Terminal): Promise<(terminal: Terminal, lines: string[]) => void> {
  return isLive
    ? (await import("./live-region.ts")).printWrapped
    : (terminal, lines) => terminal.print(...lines);
}
