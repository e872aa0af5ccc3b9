import { advise, type Command, type Finding } from "../core/finding.ts";

export const UP = ["local", "up"];
export const DOWN = ["local", "down"];
export const RELEASE = ["local", "release"];
export const START_IT = advise("Start it with:", UP);

export const logsOf = (name: string) => ["local", "logs", name];

const takesSpace = ([, verb = ""]: Command) => ["status", "down", "release"].includes(verb);

/** A remedy for a stack that was named by its `space` must not act on the stack of the folder where it is pasted. */
export function aimedAt<F extends Finding>(
  { root }: { root: string },
  space: string | undefined,
  finding: F,
): F {
  const { remedy, commands } = finding;
  if (space === undefined || !remedy || !commands) return finding;
  const words = remedy.split("\n").slice(0, -commands.length).join("\n");
  const aimed = commands.map((command) =>
    takesSpace(command) && !command.includes("--space") ? command.toSpliced(2, 0, "--space", space) : command,
  );
  const place = commands.every(takesSpace) ? "" : `Go to ${root} first. `;
  return { ...finding, ...advise(place + words, ...aimed) };
}
