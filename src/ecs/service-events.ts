export type ServiceMessage =
  | { kind: "progress" | "problem"; text: string }
  /** No task exists to inspect, so the message is all the evidence there is. */
  | { kind: "unplaced"; text: string }
  /** A task's start-up error, passed on in the words of a placement failure. */
  | { kind: "start-error"; text: string }
  | { kind: "unhealthy"; text: string; detail: string };

export function readServiceMessage(message: string): ServiceMessage {
  const text = message.replace(/^\(service [^)]*\) | For more information, see .*$/g, "");
  if (/unable to place a task\. Reason: \w+Error/.test(text)) return { kind: "start-error", text };
  if (/unable to place a task|unable to stop or start tasks/.test(text)) return { kind: "unplaced", text };
  const detail = /is unhealthy in .* due to \(reason (.*)\)/.exec(text)?.[1];
  if (detail) return { kind: "unhealthy", text, detail };
  return { kind: /unable|failed|unhealthy|rolling back|throttled/.test(text) ? "problem" : "progress", text };
}
