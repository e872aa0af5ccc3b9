import type { Aws } from "../aws/client/connection.ts";
import type { LiveStack } from "../aws/stacks.ts";
import { commandLine, type Finding } from "../core/finding.ts";

/** The output that a removal carries until its converge drops it. Its value is like `recreate Db,Cache`. */
export const REPAIR_MARKER = "StackwrightRepairOpen";

export const repairMarkerOf = ({ outputs }: LiveStack) =>
  outputs.find(({ key }) => key === REPAIR_MARKER)?.value;

/** The stack itself says that it is half repaired, so this holds on any machine and costs no call. */
export function openRepairFinding(aws: Aws, stack: LiveStack): Finding | undefined {
  const marker = repairMarkerOf(stack);
  if (!marker) return undefined;
  const resume = aws.command("repair", "resume", stack.name);
  return {
    code: "REPAIR_OPEN",
    message: `${stack.name} is in the middle of a repair (${marker}): what it removed is not back yet.`,
    remedy: [
      "Finish it where it was begun, or with the --journal that it was given:",
      `  ${commandLine(resume)}`,
      "Or give it up, which works from anywhere and leaves those resources out of the stack:",
      `  ${commandLine(aws.command("repair", "abandon", stack.name))}`,
    ].join("\n"),
    commands: [resume],
  };
}
