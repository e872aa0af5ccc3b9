import { existsSync } from "node:fs";
import type { Finding } from "../core/finding.ts";
import type { OperationResult } from "../core/operation.ts";
import { requireSupportedSystem, spacesFolder } from "./state/site.ts";
import { readSpaces, siteOfRecord } from "./state/spaces.ts";
import { statusOf } from "./status.ts";

export interface StackSummary {
  space: string;
  root: string;
  rootExists: boolean;
  mode?: string;
  members: number;
  running: number;
  runningAgents: number;
}

export interface LocalListResult extends OperationResult {
  stacks: StackSummary[];
  /** One for each space whose record cannot be read. */
  findings: Finding[];
}

/** Every stack that holds one of this user's spaces. */
export async function localList(): Promise<LocalListResult> {
  requireSupportedSystem();
  const spaces = await readSpaces(spacesFolder());
  const stacks = spaces.flatMap(({ journal }) => {
    if (!journal) return [];
    const { space, root, mode, members, agents } = statusOf(
      { site: siteOfRecord(journal), journal },
      journal.members,
    );
    const [running = 0, runningAgents = 0] = [members, agents].map(
      (all) => all.filter(({ pid }) => pid).length,
    );
    return {
      space,
      root,
      rootExists: existsSync(root),
      mode,
      members: members.length,
      running,
      runningAgents,
    };
  });
  const findings = spaces.flatMap(({ error }) => error?.toFinding() ?? []);
  return { outcome: findings.length > 0 ? "attention" : "succeeded", stacks, findings };
}
