import type { StackEvent, StackResult } from "../deploy/events.ts";
import { findingLines } from "./finding.ts";
import { planLines } from "./plan.ts";
import type { Style, Terminal } from "./terminal.ts";
import type { View } from "./view.ts";

export function stackView(terminal: Terminal): View<StackEvent, StackResult> {
  return {
    event: (event) => terminal.print(...eventLines(event, terminal.style)),
    result: ({ stack, outcome, outputs = {}, changeSetId }) =>
      terminal.print(
        `${stack}: ${outcome}`,
        ...Object.entries(outputs).map(([key, value]) => `  ${key} = ${value}`),
        ...(changeSetId ? [`Execute it with: stackwright deploy --change-set ${changeSetId}`] : []),
      ),
  };
}

function eventLines(event: StackEvent, style: Style): string[] {
  switch (event.type) {
    case "target":
      return [`${event.stack} in account ${event.account}, ${event.region}`];
    case "plan":
      return planLines(event, style);
    case "notice":
      return findingLines(event, "warning", style);
    case "resource":
      return [`${event.timestamp} ${event.path} ${event.status} ${event.reason ?? ""}`];
    case "stack-status":
      return [`${event.timestamp} ${event.stack} ${event.status} ${event.reason ?? ""}`];
    default:
      return [JSON.stringify(event)];
  }
}
