import type { RepairEvent } from "../repair/events.ts";
import type { RepairResult } from "../repair/options.ts";
import { findingLines } from "./finding.ts";
import { linePrinter } from "./line-printer.ts";
import { type StackView, stackView } from "./stack/stack-view.ts";
import { indent, type Terminal } from "./terminal.ts";
import type { View } from "./view.ts";

/** A repair's plan and steps, with each of its updates shown as a deploy is. */
export async function repairView(
  terminal: Terminal,
  shared?: StackView,
): Promise<View<RepairEvent, RepairResult>> {
  const { style } = terminal;
  const updates = shared ?? (await stackView(terminal));
  const printLines = await linePrinter(terminal);
  const print = (lines: string[]) => {
    updates.clear?.();
    printLines(terminal, lines);
  };
  return {
    event(event) {
      if (event.type === "repair-plan") {
        const steps = event.steps.map(({ title, isDone }, index) =>
          isDone ? style.dim(`  ✓  ${title}`) : `  ${index + 1}. ${title}`,
        );
        const effects = event.effects.map((effect) => `  • ${indent(effect, "    ").trimStart()}`);
        print(["", style.bold(`repair ${event.repair} ${event.stack}`), ...effects, ...steps, ""]);
      } else if (event.type === "repair-step") {
        print([style.bold(style.cyan(`Step ${event.number} of ${event.of}: ${event.title}`))]);
      } else updates.event(event);
    },
    result: (result) =>
      print(["", ...findingLines(result, result.outcome === "attention" ? "warning" : "success", style)]),
    failure: (error) => updates.failure?.(error),
    clear: () => updates.clear?.(),
  };
}
