import type { OperationResult } from "../../core/operation.ts";
import type { LocalLogEvent } from "../../local/logs.ts";
import type { Terminal } from "../terminal.ts";
import type { View } from "../view.ts";

const COLOURS = ["cyan", "yellow", "green", "magenta", "blue"] as const;
const LINES_A_WRITE = 1_000;

export function logsView({ style, print }: Terminal): View<LocalLogEvent, OperationResult> {
  const prefixes = new Map<string, string>();
  const pending: string[] = [];
  const flush = () => print(...pending.splice(0));
  return {
    event(event) {
      if (event.type === "log") {
        if (pending.push(`${prefixes.get(event.member)} ${event.line}`) === 1) queueMicrotask(flush);
        if (pending.length >= LINES_A_WRITE) flush();
        return;
      }
      const width = Math.max(...event.members.map((name) => name.length));
      for (const [index, name] of event.members.entries()) {
        prefixes.set(name, style[COLOURS[index % COLOURS.length] ?? "cyan"](`${name.padEnd(width)} |`));
      }
    },
    result: flush,
  };
}
