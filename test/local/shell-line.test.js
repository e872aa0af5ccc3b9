import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { fillShellLine } from "../../src/local/stack-file/shell-line.ts";

const VALUE = "a  b'*";

function output(line) {
  const env = new Map();
  const fail = (problem) => {
    throw new Error(problem);
  };
  const filled = fillShellLine(line.replaceAll("@v", "${{ v }}"), { valueFor: () => VALUE, env, fail });
  const options = { env: Object.fromEntries(env), encoding: "utf8" };
  return execFileSync("/bin/sh", ["-c", `p() { printf '[%s]' "$@"; }; ${filled}`], options);
}

test.each([
  ["case x in x) p @v '@v';; esac", "[@v][@v]"],
  [`value=@v; p "$(case x in x) p "$value";; esac)"`, "[[@v]]"],
  ['p ${X:-@v} "${X:-@v}" "${X:-"@v"}" ${X:-"@v"}', "[@v][@v][@v][@v]"],
  [`p "\${X:-"it's"}" @v`, "[it's][@v]"],
  ['X=@vz; p "${X%%@v}" "${X#@v}"', "[@vz][z]"],
  ['p "$(X=1; p ${X%)} @v)" ${X:-a #} "@v"', "[[1][@v]][a][#][@v]"],
  ['p a\\ #"@v"', "[a #@v]"],
  ["cat <<'A B'\nit's\nA B\np @v", "it's\n[@v]"],
])("an input is one word in %j", (line, expected) => {
  expect(output(line)).toBe(expected.replaceAll("@v", VALUE));
});

test.each([
  'p "$(case x in x) p @v;; esac)"',
  'p "$(case x in x) p "a";; esac)" @v',
  "cat <<E\n$(case x in x) p @v;; esac)\nE",
  'p "`p \\"@v\\"`"',
  "p $'\\'' @v",
  "(( @v ))",
  'p "$@v"',
])("an input is refused where its quoting is uncertain, as in %j", (line) => {
  expect(() => output(line)).toThrow("where its quoting is uncertain");
});
