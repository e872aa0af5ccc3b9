import type { Aws } from "../aws/connection.ts";
import { NESTED_STACK } from "../aws/stack-status.ts";
import { own } from "../core/data.ts";
import { StackwrightError } from "../core/errors.ts";
import { type Advice, advise, type Command, type Finding } from "../core/finding.ts";
import { plural } from "../core/words.ts";
import { findCoRemovals } from "../template/co-removal.ts";
import { listReferences } from "../template/references.ts";
import type { Template } from "../template/template.ts";
import { typeFacts } from "../template/type-facts.ts";
import type { ResourceDrift } from "./reports.ts";
import type { StackNode } from "./stack-tree.ts";

/** Cloud Control calls these gone while they only wait out a recovery window. */
const RESTORED_BY: Record<string, string> = {
  "AWS::KMS::Key": "aws kms cancel-key-deletion",
  "AWS::SecretsManager::Secret": "aws secretsmanager restore-secret",
};

/** What refers to the targets, however indirectly, and cannot leave the stack with them unless it is named. */
function referrersOf(template: Template, targets: string[]): string[] {
  try {
    findCoRemovals(template, listReferences(template), targets, "");
    return [];
  } catch (error) {
    if (!(error instanceof StackwrightError)) throw error;
    return (error.details as { referrers: string[] }).referrers;
  }
}

/** The `repair recreate` that the guards accept for these paths, and what it takes along. */
export function recreateAdvice(
  aws: Aws,
  { stack, template }: { stack: string; template: Template | undefined },
  paths: string[],
  sourceFlags: Command = [],
): Advice {
  const typeOf = (logicalId: string) => own(template?.Resources, logicalId)?.Type ?? "";
  const referrersTo = (ids: string[]) => (template ? referrersOf(template, ids) : []);
  // A repair reaches neither into a nested stack nor over one.
  const isOutOfReach = (path: string) =>
    path.includes("/") || [path, ...referrersTo([path])].some((id) => typeOf(id) === NESTED_STACK);
  const outOfReach = [...new Set(paths)].filter(isOutOfReach);
  const targets = [...new Set(paths)].filter((path) => !outOfReach.includes(path));
  const referrers = referrersTo(targets);
  const withData = referrers.filter((id) => typeFacts(typeOf(id)).holdsData);
  const words = [
    outOfReach.length > 0 &&
      `A nested stack is involved, so ${outOfReach.join(", ")} takes two deploys of ${stack}: one without it, then one with it.`,
    referrers.length > 0 && `What refers to it is destroyed and made again with it: ${referrers.join(", ")}.`,
    withData.length > 0 && `That loses the data in ${withData.join(", ")}.`,
    targets.length > 0 && "This shows what it would destroy, and asks first:",
  ];
  const command = aws.command("repair", "recreate", stack, ...targets, ...referrers, ...sourceFlags);
  return advise(words.filter(Boolean).join("\n"), ...(targets.length > 0 ? [command] : []));
}

export async function deletedFindings(
  aws: Aws,
  root: StackNode,
  drifts: ResourceDrift[],
): Promise<Finding[]> {
  const deleted = drifts.filter(({ status }) => status === "DELETED");
  if (deleted.length === 0) return [];
  const stack = root.stack.name;
  const { template } = (await root.template().catch(() => undefined)) ?? {};
  const paths = deleted.map(({ path }) => path);
  const finding = {
    code: "RESOURCE_DELETED",
    message: `${plural(deleted.length, "resource")} of ${stack} ${wasOrWere(deleted)} deleted outside CloudFormation, and no deploy brings that back.`,
    evidence: deleted.map(({ path, resourceType, physicalId }) => {
      const restore = own(RESTORED_BY, resourceType);
      const hint = restore ? `: if it is only scheduled for deletion, use ${restore} instead` : "";
      return `${path} (${resourceType} ${physicalId})${hint}`;
    }),
  };
  return [{ ...finding, ...recreateAdvice(aws, { stack, template }, paths) }];
}

export function modifiedFindings(aws: Aws, stack: string, drifts: ResourceDrift[]): Finding[] {
  const modified = drifts.filter(({ status }) => status === "MODIFIED");
  if (modified.length === 0) return [];
  const finding = {
    code: "RESOURCE_MODIFIED",
    message: `${plural(modified.length, "resource")} of ${stack} ${wasOrWere(modified)} changed outside CloudFormation, and deploying the same template does not undo that.`,
  };
  const words =
    "To keep a change, write it into the template. To put the template's values back (plan shows it first):";
  return [{ ...finding, ...advise(words, revertCommand(aws, stack)) }];
}

export function revertCommand(aws: Aws, stack: string): Command {
  return aws.command("deploy", "--stack-name", stack, "--revert-drift");
}

const wasOrWere = (items: unknown[]) => (items.length === 1 ? "was" : "were");
