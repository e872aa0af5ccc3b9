import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { refused } from "../core/errors.ts";
import type { OperationResult } from "../core/operation.ts";
import { makePrivateFolder, unwritable } from "../journal/durable.ts";
import type { LocalOptions } from "./events.ts";
import { type DeclaredMember, stackFileSchema } from "./stack-file/grammar.ts";
import { loadStackFile } from "./stack-file/load.ts";
import { ignoreInGit, realFolder, requireSupportedSystem, siteAt, stackFileIn } from "./state/site.ts";

export interface LocalInitResult extends OperationResult {
  path: string;
  members: string[];
}

const HEADER = "# yaml-language-server: $schema=.stackwright/schema.json\n";
const SAMPLE = new Map([["clock", { command: "while true; do date; sleep 5; done" }]]);
const HINTS = `
  # web:
  #   command: npm run dev
  #   dependsOn: [db]
  #   env: { PORT: 3000 }
  #   ready: { http: "http://localhost:3000/" }   # or tcp: PORT, log: PATTERN, command: LINE
  #   restart: on-failure
`;

/** Writes a first `stackwright.yaml` in `cwd`, from its Procfile if it has one. It never overwrites. */
export async function localInit(options: LocalOptions = {}): Promise<LocalInitResult> {
  requireSupportedSystem();
  const site = siteAt(realFolder(options.cwd));
  const existing = stackFileIn(site.root);
  if (existing !== undefined && !existing.endsWith("Procfile")) {
    throw refused("STACK_FILE_EXISTS", `${existing} already exists.`);
  }
  const members = existing ? loadStackFile(site.root).declared.members : SAMPLE;
  const path = join(site.root, "stackwright.yaml");
  try {
    makePrivateFolder(site.stateFolder);
    ignoreInGit(site);
    writeFileSync(join(site.stateFolder, "schema.json"), stackFileSchema(), { mode: 0o600 });
    writeFileSync(path, `${HEADER}members:\n${[...members].map(memberText).join("")}${HINTS}`, {
      flag: "wx",
    });
  } catch (error) {
    throw unwritable(path, error);
  }
  return { outcome: "succeeded", path, members: [...members.keys()] };
}

function memberText([name, { command, env, oneShot }]: [string, DeclaredMember]): string {
  const port = env?.get("PORT");
  const lines = [`command: ${JSON.stringify(command)}`];
  if (oneShot) lines.push("oneShot: true");
  if (port) lines.push(`env: { PORT: ${port} }`);
  return `  ${name}:\n${lines.map((line) => `    ${line}\n`).join("")}`;
}
