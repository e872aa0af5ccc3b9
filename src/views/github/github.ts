import { appendFileSync, statSync } from "node:fs";
import picocolors from "picocolors";
import { messageOf } from "../../core/errors.ts";
import type { OperationResult } from "../../core/operation.ts";
import { renderMarkdown } from "../markdown.ts";
import { type Terminal, terminalOn } from "../terminal.ts";
import type { View } from "../view.ts";
import { annotationsOf, workflowCommand } from "./annotations.ts";
import { type Ending, RunRecord } from "./record.ts";
import { summaryOf } from "./summary.ts";

/** The runner drops a step's whole summary when it is larger. */
const SUMMARY_LIMIT_BYTES = 1024 * 1024;
const LOG_TIME = /^\d{4}-\d\d-\d\dT[\d:]{8}Z /;

/**
 * Annotations and the step summary, for any command. The summary quotes the last words of the command's own view,
 * so the two cannot disagree. Annotations go to standard error, which the runner reads too.
 */
export async function githubView<Event extends { type: string }, Result extends OperationResult>(
  commandName: string | undefined,
  createView: (terminal: Terminal) => View<Event, Result> | Promise<View<Event, Result>>,
): Promise<View<Event, Result>> {
  const record = new RunRecord();
  const report: string[] = [];
  let isReporting = false;
  const view = await createView({
    ...terminalOn(process.stdout),
    isLive: false,
    style: picocolors.createColors(false),
    print(...lines) {
      if (isReporting) report.push(...lines.map((line) => line.replace(LOG_TIME, "")));
    },
  });

  function publish(ending: Pick<Ending, "outcome" | "error">, show: () => void): void {
    isReporting = true;
    show();
    const whole = { ...ending, commandName, report };
    process.stderr.write(annotationsOf(record, whole).map(workflowCommand).join(""));
    // A local stack is only a step's scaffolding, and not worth a summary while it works.
    if (ending.error || !commandName?.startsWith("local ")) appendSummary(record, whole);
  }

  return {
    event(event) {
      record.observe(event);
      // Drift gives its results a stack at a time. All other events are progress, which the log has.
      isReporting = event.type === "drift-checked";
      view.event(event);
    },
    result: (result) => publish({ outcome: result.outcome }, () => view.result(result)),
    failure: (error) => publish({ outcome: error.outcome, error }, () => view.failure?.(error)),
  };
}

function appendSummary(record: RunRecord, ending: Ending): void {
  const file = process.env.GITHUB_STEP_SUMMARY;
  if (!file) return;
  try {
    // Half of what is left, so that later commands of the same step have room too.
    const room = (SUMMARY_LIMIT_BYTES - (statSync(file, { throwIfNoEntry: false })?.size ?? 0)) / 2;
    const markdown = renderMarkdown(summaryOf(record, ending), room - 1);
    if (markdown) appendFileSync(file, `\n${markdown}`);
  } catch (error) {
    const message = `The step summary was not written: ${messageOf(error)}`;
    process.stderr.write(workflowCommand({ level: "warning", title: "stackwright", message }));
  }
}
