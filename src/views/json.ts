import { type Terminal, UNPRINTABLE } from "./terminal.ts";

/** One object a line. Characters that a terminal would act on are escaped, which leaves the values as they are. */
export function printJson(terminal: Terminal, { type, ...fields }: { type: string }): void {
  const line = JSON.stringify({ type, time: new Date().toISOString(), ...fields });
  terminal.print(
    line.replace(UNPRINTABLE, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`),
  );
}
