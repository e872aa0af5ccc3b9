import { groupBy } from "../core/data.ts";
import type { Plan, PlannedChange } from "../deploy/plan-summary.ts";
import { describeLoss } from "../diagnosis/data-loss.ts";
import type { Style } from "./terminal.ts";

const ACTIONS = {
  add: { mark: "+", colour: "green", words: "to add" },
  import: { mark: "←", colour: "green", words: "to import" },
  modify: { mark: "~", colour: "yellow", words: "to change" },
  replace: { mark: "±", colour: "red", words: "to replace" },
  "may-replace": { mark: "±", colour: "yellow", words: "that may be replaced" },
  remove: { mark: "-", colour: "red", words: "to remove" },
  unknown: { mark: "?", colour: "yellow", words: "not known yet" },
} as const;

export function planLines({ changes, losses, isNewStack }: Plan, style: Style): string[] {
  const counts = [...groupBy(changes, ({ action }) => action)].map(
    ([action, all]) => `${all.length} ${ACTIONS[action].words}`,
  );
  return [
    style.bold(`${isNewStack ? "New stack" : "Plan"}: ${counts.join(", ") || "no resource changes"}`),
    ...changes.map((change) => changeLine(change, style)),
    ...losses.map((loss) => style.red(`  Data loss: ${describeLoss(loss)}`)),
  ];
}

function changeLine(
  { action, path, resourceType, changed, replacedBy, policy }: PlannedChange,
  style: Style,
): string {
  const { mark, colour } = ACTIONS[action];
  const forces = action === "replace" ? "forces replacement" : "may force replacement";
  const notes = changed.map((name) => (replacedBy.includes(name) ? `${name} (${forces})` : name));
  if (policy === "Retain") notes.push("the old one is kept");
  return `  ${style[colour](`${mark} ${path}`)} ${style.dim(resourceType)} ${notes.join(", ")}`.trimEnd();
}
