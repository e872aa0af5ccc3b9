import { localBackupCreate } from "../../../local/backup/create.ts";
import { localBackupDiscard, localBackupRestore } from "../../../local/backup/restore.ts";
import { localBackupVerify } from "../../../local/backup/verify.ts";
import { createView, discardView, restoreView, verifyView } from "../../../views/local/backup.ts";
import { type OutputFlags, run } from "../../run.ts";

export function create(file: string, flags: OutputFlags & { dropVariables?: boolean }): Promise<void> {
  return run(flags, createView, (host) => localBackupCreate({ ...flags, ...host, file }));
}

export function verify(file: string, flags: OutputFlags): Promise<void> {
  return run(flags, verifyView, (host) => localBackupVerify({ ...host, file }));
}

export function restore(file: string, flags: OutputFlags & { set?: Record<string, string> }): Promise<void> {
  return run(flags, restoreView, (host) => localBackupRestore({ ...flags, ...host, file }));
}

export function discard(flags: OutputFlags): Promise<void> {
  return run(flags, discardView, localBackupDiscard);
}
