import { NAME, NAME_RULE } from "../definition.ts";
import type { DeclaredMember } from "./grammar.ts";
import { badLine, type StackFile } from "./stack-file.ts";

const FIRST_PORT = 5000;
const PORT_STEP = 100;

/** Each entry gets a `PORT`, rising from `firstPort` as Procfile runners have it. */
export function parseProcfile(text: string, file: string, firstPort?: string): StackFile {
  if (firstPort && !/^\d{1,5}$/.test(firstPort)) {
    throw badLine(
      file,
      1,
      "Its ports are counted from PORT, which .env or the environment sets to no number.",
    );
  }
  const basePort = Number(firstPort || FIRST_PORT);
  const members = new Map<string, DeclaredMember>();
  const lines = new Map<string, number>();
  for (const [index, line] of text.split("\n").entries()) {
    if (/^\s*(#|$)/.test(line)) continue;
    const bad = (problem: string) => badLine(file, index + 1, problem);
    const colon = line.indexOf(":");
    const [name, command] = [line.slice(0, colon).trim(), line.slice(colon + 1).trim()];
    if (colon < 0 || !NAME.test(name)) throw bad(`Expected NAME: COMMAND, with a name of ${NAME_RULE}.`);
    if (command === "") throw bad(`${name} has no command.`);
    if (members.has(name)) throw bad(`${name} is already defined on line ${lines.get(name)}.`);
    const env = new Map([["PORT", String(basePort + PORT_STEP * members.size)]]);
    // By Heroku's convention, `release` is a task such as a migration.
    members.set(name, { command, env, oneShot: name === "release" });
    lines.set(name, index + 1);
  }
  if (members.size === 0) throw badLine(file, 1, "There is no NAME: COMMAND line.");
  return {
    declared: { members },
    fail([section, name = section], problem) {
      throw badLine(file, lines.get(String(name)) ?? 1, `${name} ${problem}`);
    },
  };
}
