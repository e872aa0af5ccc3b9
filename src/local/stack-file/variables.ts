import { MAX_FILE_BYTES } from "./stack-file.ts";

// Only what the stack's files set is expanded. A value from the shell would make the definition differ from
// one terminal to the next, and each `up` would replace the member.

const REFERENCE = /\$\{(\w+)\}|(?<![$\\])\$([A-Za-z_]\w*)/g;
/** Narrow, so that a `$` in a password or a hash stays text. */
export const MEANT_FOR_A_SHELL =
  /\$\{[A-Za-z_][^$}]*[$}]|(?<![A-Za-z\d$\\])\$[A-Z][A-Z\d_]*\b|\$\([a-z][^()]*\)/;

/** `fail` is never given any of the text, which may be a secret. */
export function expandVariables(
  text: string,
  known: ReadonlyMap<string, string>,
  fail: (problem: string) => never,
): string {
  if (!text.includes("$")) return text;
  let size = 0;
  const lookUp = (braced?: string, bare?: string) => known.get(braced ?? bare ?? "");
  const rest = text.replace(REFERENCE, (whole, braced, bare) => {
    const value = lookUp(braced, bare);
    size += value?.length ?? 0;
    return value === undefined ? whole : " ";
  });
  if (MEANT_FOR_A_SHELL.test(rest)) {
    fail(
      "has a $ that needs a shell: only $NAME and ${NAME} are expanded, for a name that the files set earlier. " +
        "Set it in the member's command instead or, if it is plain text, between single quotes in an env file.",
    );
  }
  if (size > MAX_FILE_BYTES) fail(`expands past the limit of ${MAX_FILE_BYTES} characters.`);
  return text.replace(REFERENCE, (whole, braced, bare) => lookUp(braced, bare) ?? whole);
}
