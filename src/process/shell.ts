/** A line for `/bin/sh`, or a program and its arguments. */
export type CommandLine = string | string[];

const WORD = String.raw`(?:[^\s'"\\;&|<>()#\x60]|'[^']*'|"(?:[^"\\$\x60]|\$(?!\())*")+`;
const SIMPLE_COMMAND = new RegExp(String.raw`^((?:\w+=(?:${WORD})?[ \t]+)*)([\w./~-]+)((?:[ \t]+${WORD})*)$`);
const BUILT_IN = new Set(
  `. alias break cd command continue echo eval exec exit export false getopts hash kill printf pwd read readonly
  return set shift source test time times trap true type ulimit umask unalias unset wait`.split(/\s+/),
);

/**
 * The arguments that run a command. A line that only runs one program is made to replace its shell, so that the
 * recorded PID is the program's. Any other line is left exactly as it is.
 */
export function argumentsOf(command: CommandLine): string[] {
  if (typeof command !== "string") return command;
  const [, assignments, program, rest] = SIMPLE_COMMAND.exec(command.trim()) ?? [];
  const isProgram = program !== undefined && !BUILT_IN.has(program);
  return ["/bin/sh", "-c", isProgram ? `${assignments}exec ${program}${rest}` : command];
}
