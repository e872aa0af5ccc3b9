import { join } from "shlex";

/** The arguments of one `stackwright` command, without the program's name. */
export type Command = string[];

export interface Advice {
  /** What to do next, in words, ending with each of `commands` as a shell line. */
  remedy?: string;
  /** The commands that lead out, in order. */
  commands?: Command[];
}

/** Something wrong or risky. Guards, plans, diagnoses and errors all report in this shape. */
export interface Finding extends Advice {
  /** Stable, for scripts. */
  code: string;
  message: string;
  /** The facts behind the message, a line each. */
  evidence?: string[];
}

/** A flag of a command to suggest, or nothing when it has no value. */
export function flag(name: string, value: string | number | string[] = []): string[] {
  const words = [value].flat().map(String);
  return words.length > 0 ? [name, ...words] : [];
}

export function commandLine(command: Command): string {
  return join(["stackwright", ...command]);
}

export function advise(words: string, ...commands: Command[]): Advice {
  const remedy = [words, ...commands.map((command) => `  ${commandLine(command)}`)].join("\n");
  return commands.length > 0 ? { remedy, commands } : { remedy };
}
