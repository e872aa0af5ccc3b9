/**
 * One line of the comparison, in which less is always better.
 *
 * @typedef {object} Row
 * @property {string} work
 * @property {string} unit
 * @property {number[]} ours
 * @property {{ name: string, values: number[] }} [other] A peer, or whatever else ours is held against.
 * @property {{ less?: number, within?: number, atMost?: number }} [target] So many times less than the other,
 *   no more than so many times the other, and no more than this figure.
 */

const UNITS = { ms: "ms", cpuMs: "ms", mib: "MiB", calls: "calls" };

/** @returns {Row} One field of `samples.ours`, held against that of `samples[against]`. */
export function row(work, samples, { field = "ms", unit = UNITS[field], against, ...target } = {}) {
  const valuesOf = (name) => samples[name].map((sample) => sample[field]);
  const other = against && { name: against, values: valuesOf(against) };
  return { work, unit, ours: valuesOf("ours"), other, target };
}

/** @returns {Row} Figures of our own, with nothing beside them. */
export const figureRow = (work, ours, unit, target) => ({ work, unit, ours, target });

export function median(values) {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

const rounded = (value) =>
  value.toLocaleString(
    "en-US",
    Math.abs(value) < 100 ? { maximumSignificantDigits: 2 } : { maximumFractionDigits: 0 },
  );

function withSpread(values, unit) {
  const [least, most] = [Math.min(...values), Math.max(...values)].map(rounded);
  return `${rounded(median(values))} ${unit}${least === most ? "" : ` (${least}–${most})`}`;
}

function ratioOf(ours, other) {
  if (ours === other) return "same";
  return ours < other ? `${rounded(other / ours)}x less` : `${rounded(ours / other)}x more`;
}

function cellsOf({ work, unit, ours, other, target: { less, within, atMost } = {} }) {
  const [own, theirs] = [median(ours), other && median(other.values)];
  const demands = [
    less && [`${less}x less`, own * less <= theirs],
    within && [within === 1 ? "no more" : `within ${within}x`, own <= theirs * within],
    atMost !== undefined && [`at most ${atMost.toLocaleString("en-US")} ${unit}`, own <= atMost],
  ].filter(Boolean);
  const hasFigures = other?.values.length > 0;
  return [
    work,
    withSpread(ours, unit),
    hasFigures ? `${other.name}: ${withSpread(other.values, unit)}` : (other?.name ?? ""),
    hasFigures ? ratioOf(own, theirs) : "",
    demands.map(([words]) => words).join("; "),
    demands.map(([, isMet]) => (isMet ? "met" : "**missed**")).join("; "),
  ];
}

/** @param {Row[]} rows */
export function markdownTable(rows) {
  const head = ["Work", "stackwright", "Against", "Ratio", "Target", "Result"];
  return [head, head.map(() => "---"), ...rows.map(cellsOf)]
    .map((cells) => `| ${cells.join(" | ")} |`)
    .join("\n");
}
