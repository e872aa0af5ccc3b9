import { groupBy } from "../core/data.ts";
import { plural } from "../core/words.ts";
import type { DriftEvent, DriftReport, DriftResult, ResourceDrift } from "../diagnosis/reports.ts";
import { findingLines } from "./finding.ts";
import { indent, type Style, type Terminal } from "./terminal.ts";
import { changeLines } from "./values.ts";
import type { View } from "./view.ts";

/** Prints each stack as its check ends, which is also the progress. */
export function driftView({ print, style }: Terminal): View<DriftEvent, DriftResult> {
  let [done, total] = [0, 0];
  return {
    event(event) {
      if (event.type === "drift-started") {
        total = event.stacks.length;
        print(style.dim(`Checking ${plural(total, "stack")} in ${event.region} for drift`));
        return;
      }
      const progress = total > 1 ? style.dim(`[${++done}/${total}] `) : "";
      print(`${progress}${style.bold(event.stack)}: ${tally(event, style)}`, ...reportLines(event, style));
    },
    result(result) {
      if (total > 1) print("", `${plural(total, "stack")}: ${tally(result, style)}`);
    },
  };
}

function tally({ resources, unchecked, inSync }: DriftReport, style: Style): string {
  const counts = [
    resources.length > 0 && style.red(`${resources.length} drifted`),
    inSync > 0 && style.green(`${inSync} in sync`),
    unchecked.length > 0 && style.yellow(`${unchecked.length} unchecked`),
  ];
  return counts.filter(Boolean).join(", ") || "no resources";
}

function reportLines({ resources, unchecked, findings }: DriftReport, style: Style): string[] {
  return [
    ...resources.flatMap((resource) => resourceLines(resource, style)),
    ...[...groupBy(unchecked, ({ reason }) => reason)].map(([reason, all]) =>
      indent(
        `${style.yellow(`? ${all.map(({ path }) => path).join(", ")}`)} ${style.dim(`unchecked: ${reason}`)}`,
      ),
    ),
    ...findings.flatMap((finding) => ["", ...findingLines(finding, "warning", style)]),
  ];
}

function resourceLines(
  { path, resourceType, status, differences = [] }: ResourceDrift,
  style: Style,
): string[] {
  const type = style.dim(resourceType);
  if (status === "DELETED") return [`  ${style.red(`- ${path}`)} ${type} deleted`];
  return [
    `  ${style.yellow(`~ ${path}`)} ${type} modified ${style.dim("(template → actual)")}`,
    ...differences
      .flatMap(({ path, expected, actual }) => changeLines({ path, before: expected, after: actual }, style))
      .map((line) => `      ${line}`),
  ];
}
