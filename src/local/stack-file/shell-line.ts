import { REFERENCE } from "./inputs.ts";

// In a shell line a value is never pasted, where it could become syntax. The reference becomes a variable,
// quoted to suit its place, so this follows the shell's quoting as far as it takes to know that place.

export interface ShellInputs {
  valueFor(name: string): string;
  /** Gets the value of each variable. */
  env: Map<string, string>;
  fail(problem: string): never;
}

/** Named by what opens it. `<<` is the body of a here-document, and `<<'` that of one with a quoted end. */
type Place = "(" | "`" | "((" | "'" | '"' | "#" | "<<" | "<<'";

const IN_CODE = /\\.|\$\(\(|<<<|<<-?[ \t]*(?<end>[^\s;&|<>()]+)|(?<![^\s;&|(])#|['"`()\n]/s;
const IN_TEXT = /\\.|\$\(\(?|`/s;
const reading = (...marks: RegExp[]) =>
  new RegExp([REFERENCE, ...marks].map(({ source }) => source).join("|"), "gs");

/** What means something in each place, and which of that ends it. */
const PLACES: Record<Place, { tokens: RegExp; closer?: string }> = {
  "(": { tokens: reading(IN_CODE), closer: ")" },
  "`": { tokens: reading(IN_CODE), closer: "`" },
  "((": { tokens: reading(/\$\((?!\()|[()`]/), closer: ")" },
  "'": { tokens: reading(/'/), closer: "'" },
  '"': { tokens: reading(IN_TEXT, /"/), closer: '"' },
  "#": { tokens: reading(/(?=\n)/), closer: "" },
  "<<": { tokens: reading(IN_TEXT) },
  "<<'": { tokens: reading() },
};

export function fillShellLine(line: string, inputs: ShellInputs, outermost: Place = "("): string {
  if (!line.includes("${{")) return line;
  const open: Place[] = [];
  const documentEnds: string[] = [];
  let filled = "";
  let at = 0;
  for (;;) {
    const place = open.at(-1) ?? outermost;
    const { tokens, closer } = PLACES[place];
    tokens.lastIndex = at;
    const match = tokens.exec(line);
    if (!match) return filled + line.slice(at);
    const [token, name] = match;
    filled += line.slice(at, match.index) + (name ? variableFor(name, place, inputs) : token);
    at = match.index + token.length;

    if (token === closer) open.pop();
    else if (token === "$((") open.push("((", "((");
    else if (token === "$(") open.push("(");
    else if (token === "(" && place === "((") open.push("((");
    else if (match.groups?.end) documentEnds.push(match.groups.end);
    else if (token === "\n") {
      for (const end of documentEnds.splice(0)) {
        const body = documentAt(line.slice(at), end.replace(/['"\\]/g, ""));
        filled += fillShellLine(body, inputs, /['"\\]/.test(end) ? "<<'" : "<<");
        at += body.length;
      }
    } else if (Object.hasOwn(PLACES, token)) open.push(token as Place);
  }
}

/** The start of `text`, up to and with the line `end`. */
function documentAt(text: string, end: string): string {
  const lines = text.split(/(?<=\n)/);
  const last = lines.findIndex((line) => line.replace(/^\t+|\n$/g, "") === end);
  return last < 0 ? text : lines.slice(0, last + 1).join("");
}

function variableFor(name: string, place: Place, { valueFor, env, fail }: ShellInputs): string {
  const value = valueFor(name);
  if (place === "<<'")
    fail(`uses ${name} in a here-document that expands nothing. Take the quotes off the word after <<.`);
  // The shell reads a variable in arithmetic as an expression, in which bash even runs commands.
  if (place === "((" && !/^-?\d+$/.test(value))
    fail(`uses ${name} in arithmetic, and its value is not a whole number.`);
  env.set(`STACKWRIGHT_INPUT_${name}`, value);
  const variable = `\${STACKWRIGHT_INPUT_${name}}`;
  if (place === "'") return `'"${variable}"'`;
  return place === '"' || place === "<<" || place === "((" ? variable : `"${variable}"`;
}
