import { readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";

const PAGE = "docs/errors.md";
const EXITS = { failed: "1", invalid: "2", refused: "3", interrupted: "130" };
/** Where a code is written, up to the end of that expression: a literal, or a choice between literals. */
const SITE = /(?:\b(invalid|refused|failed|interrupted)\(|\bcode: )([^,;}]*)/g;
const CODE = /(?<=(?:^|[?:])\s*")[A-Z][A-Z\d_]+(?=")/g;

const raised = readdirSync("src", { recursive: true })
  .filter((file) => file.endsWith(".ts"))
  .flatMap((file) =>
    [...readFileSync(`src/${file}`, "utf8").matchAll(SITE)].flatMap(([, outcome, expression]) =>
      (expression.match(CODE) ?? []).map((code) => ({ code, exit: EXITS[outcome], file: `src/${file}` })),
    ),
  );

const rows = [...readFileSync(PAGE, "utf8").matchAll(/^\| `([A-Z\d_]+)` +\|([^|]+)\|/gm)].map(
  ([, code, exits]) => ({ code, exits: exits.trim().split(", ") }),
);
const rowOf = (code) => rows.find((row) => row.code === code);

test("the errors page has one row for each code in the source, with its exit code, and no other row", () => {
  const edits = new Set();
  for (const { code, exit, file } of raised) {
    const row = `| \`${code}\` | ${exit ?? "EXIT CODE or warning"} | What it means. | What to do. |`;
    if (!rowOf(code)) edits.add(`Add this row for ${file}: ${row}`);
    else if (exit && !rowOf(code).exits.includes(exit))
      edits.add(`Add exit ${exit} to ${code}, for ${file}.`);
  }
  for (const row of rows) {
    if (!raised.some(({ code }) => code === row.code)) edits.add(`Remove ${row.code}: nothing raises it.`);
    if (rowOf(row.code) !== row) edits.add(`Merge the two rows of ${row.code}.`);
  }
  expect(edits.size, `${PAGE} is out of date.\n${[...edits].join("\n")}\n`).toBe(0);
});
