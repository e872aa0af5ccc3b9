import { createHash } from "node:crypto";
import { existsSync, lstatSync, readdirSync, readFileSync, readlinkSync } from "node:fs";
import { join } from "node:path";
import { localAgentStart } from "../../src/local/agents.ts";
import { localBackupCreate } from "../../src/local/backup/create.ts";
import { localBackupDiscard, localBackupRestore } from "../../src/local/backup/restore.ts";
import { localBackupVerify } from "../../src/local/backup/verify.ts";
import { localResume } from "../../src/local/maintenance/resume.ts";
import { localRelease } from "../../src/local/release.ts";
import { tempFolder } from "../support/files.js";
import { newStack } from "./stack.js";

/** A {@link newStack} with the maintenance operations, which use the archive `file` unless given another. */
export function newDataStack(declare, options) {
  const stack = newStack(declare, options);
  const file = options?.file ?? join(tempFolder(), "backup.tar");
  const call = (operation, usual) => (more) =>
    operation({ cwd: stack.root, onEvent: (event) => stack.events.push(event), ...usual, ...more });
  return Object.assign(stack, {
    file,
    at: (path) => join(stack.root, path),
    preserve: (more) => stack.down({ preserveState: true, ...more }),
    resume: call(localResume),
    release: call(localRelease),
    create: call(localBackupCreate, { file }),
    verify: call(localBackupVerify, { file }),
    restore: call(localBackupRestore, { file }),
    discard: call(localBackupDiscard),
    agent: (name) => call(localAgentStart)({ name, command: stack.sleep(name).split(" ") }),
    maintenance: () => JSON.parse(stack.read(".stackwright/maintenance.json")),
  });
}

/** All that a restore must bring back of a path, as data to compare. */
export function snapshot(path) {
  const stats = lstatSync(path, { throwIfNoEntry: false });
  if (!stats) return undefined;
  const facts = [stats.mode.toString(8), stats.uid, stats.gid, Math.floor(stats.mtimeMs / 1000)].join(" ");
  if (stats.isSymbolicLink()) return `${facts} -> ${readlinkSync(path)}`;
  if (stats.isDirectory())
    return [facts, readdirSync(path).map((name) => [name, snapshot(join(path, name))])];
  return `${facts} ${stats.nlink} ${createHash("sha256").update(readFileSync(path)).digest("hex")}`;
}

/** The drafts and work folders in these folders. */
export const leftoversIn = (...folders) =>
  folders
    .filter(existsSync)
    .flatMap((folder) => readdirSync(folder).filter((name) => name.includes(".stackwright-")));
