import { join } from "shlex";
import type { Aws } from "../../aws/client/connection.ts";
import { NESTED_STACK } from "../../aws/stack-status.ts";
import { findStack } from "../../aws/stacks.ts";
import type { Finding } from "../../core/finding.ts";
import { plural } from "../../core/words.ts";
import { identifierFor, isKnownIdentifier } from "../identifiers.ts";
import type { ResourceFact } from "../operation-summary.ts";
import { type Probe, probeResource } from "../probe.ts";
import type { StackNode } from "../stack-tree.ts";
import { readOrphans } from "./history.ts";

export function orphanFinding(aws: Aws, orphans: ResourceFact[]): Finding {
  return {
    code: "ORPHANED",
    message: `Cleanup could not delete ${plural(orphans.length, "resource")}, now outside any stack.`,
    evidence: orphans.map(describeOrphan),
    remedy: [
      "Each holds its name and may cost money. To keep one, put it back in the template and use stackwright",
      "repair adopt. Otherwise remove what blocked its deletion, and delete it by hand.",
      ...orphans.flatMap((orphan) => deletionLine(aws, orphan) ?? []),
    ].join("\n"),
  };
}

/** The orphans of earlier cleanups that still exist, and as a note those of which we cannot tell. */
export async function examineOrphans(aws: Aws, tree: StackNode[]) {
  const keyOf = (one: { resourceType: string; physicalId?: string }) =>
    `${one.resourceType} ${one.physicalId}`;
  const managed = new Set(tree.flatMap(({ resources }) => resources.map(keyOf)));
  const dropped = (await Promise.all(tree.map((node) => readOrphans(aws, node)))).flat();
  const candidates = [...new Map(dropped.reverse().map((orphan) => [keyOf(orphan), orphan])).values()];
  const unmanaged = candidates.filter((orphan) => !managed.has(keyOf(orphan)));
  const states = await Promise.all(unmanaged.map((orphan) => stateOf(aws, orphan)));
  const those = (state: Probe["state"]) => unmanaged.filter((_, index) => states[index] === state);
  const [alive, doubtful] = [those("present"), those("unknown")];
  const note = {
    code: "MAYBE_ORPHANED",
    message: `Cleanup could not delete ${plural(doubtful.length, "resource")} that may still exist.`,
    evidence: doubtful.map(describeOrphan),
  };
  return {
    findings: alive.length > 0 ? [orphanFinding(aws, alive)] : [],
    notes: doubtful.length > 0 ? [note] : [],
  };
}

async function stateOf(aws: Aws, orphan: ResourceFact): Promise<Probe["state"]> {
  if (orphan.resourceType !== NESTED_STACK || !orphan.physicalId)
    return (await probeResource(aws, orphan)).state;
  const stack = await findStack(aws, orphan.physicalId);
  return stack && stack.status !== "DELETE_COMPLETE" ? "present" : "absent";
}

function describeOrphan({ path, physicalId, reason }: ResourceFact): string {
  return `${path} (${physicalId}): ${reason ?? "no reason given"}`;
}

function deletionLine(aws: Aws, { resourceType, physicalId = "" }: ResourceFact): string | undefined {
  if (!isKnownIdentifier(resourceType, physicalId)) return undefined;
  const identifier = Object.values(identifierFor(resourceType, physicalId) ?? {}).join("|");
  const words = ["cloudcontrol", "delete-resource", "--type-name", resourceType, "--identifier", identifier];
  return `  ${join(["aws", ...aws.command(...words)])}`;
}
