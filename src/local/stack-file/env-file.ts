import { invalid } from "../../core/errors.ts";
import { readText } from "../../core/read-text.ts";
import { MAX_FILE_BYTES } from "./stack-file.ts";

/** The shell that launches a member drops any other name. */
export const VARIABLE_NAME = /^[A-Za-z_]\w*$/;

const ESCAPES: Record<string, string> = { n: "\n", r: "\r", t: "\t", '"': '"', "\\": "\\", $: "$" };

export function readEnvFile(path: string): Map<string, string> {
  return parseEnvFile(readText(path, MAX_FILE_BYTES), path);
}

/** A line that is not understood is an error, never skipped. No error quotes the file. */
export function parseEnvFile(text: string, file: string): Map<string, string> {
  const variables = new Map<string, string>();
  let at = 0;
  function take(pattern: RegExp): RegExpExecArray | null {
    pattern.lastIndex = at;
    const match = pattern.exec(text);
    if (match) at = pattern.lastIndex;
    return match;
  }
  function fail(problem: string): never {
    const line = text.slice(0, at).split("\n").length;
    throw invalid("ENV_FILE_INVALID", `${file}:${line}: ${problem}`, { details: { file, line } });
  }
  function value(name: string): string {
    const quote = take(/[^\S\n]*(?=(["']))/y)?.[1];
    // A # starts a comment only after a space, so that a URL or a password may hold one.
    if (!quote) return (take(/[^\n]*/y)?.[0] ?? "").replace(/\s#.*/s, "").trim();
    const body = take(quote === '"' ? /"([^"\\]*(?:\\.[^"\\]*)*)"/sy : /'([^']*)'/y)?.[1];
    if (body === undefined) fail(`The quote that starts the value of ${name} is never closed.`);
    if (!take(/[^\S\n]*(?:#[^\n]*)?(?=\n|$)/y))
      fail(`The value of ${name} has text after its closing quote.`);
    return quote === "'" ? body : body.replace(/\\(.)/gs, (whole, char: string) => ESCAPES[char] ?? whole);
  }
  while (take(/\s*/y) && at < text.length) {
    if (take(/#[^\n]*/y)) continue;
    const name = take(/(?:export[^\S\n]+)?([^\s=]+)[^\S\n]*=/y)?.[1] ?? fail("Expected NAME=VALUE.");
    if (!VARIABLE_NAME.test(name)) fail("A name may hold only letters, digits and underscores.");
    variables.set(name, value(name));
  }
  return variables;
}
