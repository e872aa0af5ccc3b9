import { join } from "shlex";
import type { Aws } from "../aws/connection.ts";
import { type Advice, advise } from "../core/finding.ts";

/** What to do about a stack that an operation left in `status`. */
export function wayOutOf(aws: Aws, stack: string, status: string): Advice {
  const awsCli = (action: string) =>
    join(["aws", "cloudformation", ...aws.command(action, "--stack-name", stack)]);
  switch (status) {
    case "UPDATE_ROLLBACK_FAILED":
      return advise(
        [
          "The stack takes no update until its rollback finishes. Fix what failed while rolling back, then run:",
          `  ${awsCli("continue-update-rollback")}`,
          "If it fails again, add --resources-to-skip with only those resources. A skipped one no longer matches the template.",
        ].join("\n"),
      );
    case "UPDATE_FAILED":
    case "CREATE_FAILED":
      return advise(
        `Rollback is off. Fix the cause and deploy again with --disable-rollback, or run:\n  ${awsCli("rollback-stack")}`,
      );
    case "ROLLBACK_COMPLETE":
      return advise("Fix the cause and deploy again. That replaces the empty stack that this attempt left.");
    case "ROLLBACK_FAILED":
    case "DELETE_FAILED":
      return advise("Fix what could not be deleted, then run:", aws.command("destroy", stack));
    case "IMPORT_ROLLBACK_FAILED":
      return advise("AWS documents no way on from this state. Ask AWS Support.");
    default:
      return advise("The stack is as it was before. Fix the cause and try again.");
  }
}
