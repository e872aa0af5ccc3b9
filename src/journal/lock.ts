import { mkdirSync, readdirSync, renameSync, rmdirSync, rmSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { systemClock } from "../core/clock.ts";
import { refused, type StackwrightError, systemCodeOf } from "../core/errors.ts";
import { easeOff, poll } from "../core/poll.ts";
import { observe, ownIdentity, type ProcessIdentity, processGone } from "../process/identity.ts";
import { makePrivateFolder, unwritable } from "./durable.ts";

// A lock is a folder holding one file, named after its holder. It is taken by renaming a prepared folder onto
// the path, which fails while a file is inside. It is reclaimed by removing the dead holder's file by name,
// which can never remove a successor's. No step depends on elapsed time.

export interface Lock {
  release(): void;
}

export interface LockHolder {
  /** Absent when the lock holds a file that names no process. */
  pid?: number;
  purpose: string;
  state: "running" | "unknown";
}

export interface LockOptions {
  /** What is locked, as a refusal names it: `The stack shop`. */
  subject: string;
  /** A word or two for what the holder is doing: `up`. */
  purpose: string;
  /** Whether to wait for this holder instead of refusing at once. */
  waitsFor?: (holder: LockHolder) => boolean;
  /** @default 30 seconds */
  timeoutMs?: number;
  signal?: AbortSignal;
}

/** Takes the lock, or refuses with `LOCK_HELD`. A holder is displaced only on proof that it is dead. */
export async function acquireLock(path: string, options: LockOptions): Promise<Lock> {
  const { signal, timeoutMs = 30_000, waitsFor } = options;
  let holder: LockHolder | undefined;
  const lock = await poll({ clock: systemClock, signal, timeoutMs, delayMs: easeOff(1, 50) }, () => {
    holder = lockHolder(path);
    if (holder && !waitsFor?.(holder)) throw lockHeld(path, options.subject, holder);
    return holder ? undefined : tryLock(path, options.purpose);
  });
  if (!lock) throw lockHeld(path, options.subject, holder ?? { purpose: "unknown", state: "unknown" });
  return lock;
}

/** Who holds the lock and is not proven dead. Only reads. */
export function lockHolder(path: string): LockHolder | undefined {
  return namesIn(path)
    .map(liveHolder)
    .find((holder) => holder !== undefined);
}

export function lockHeld(path: string, subject: string, holder: LockHolder): StackwrightError {
  const who = holder.pid === undefined ? "an unknown holder" : `PID ${holder.pid} (${holder.purpose})`;
  const remedy =
    holder.state === "running"
      ? "Wait for it to finish, then run the command again."
      : `It cannot be seen from here: it may be in another container or on another machine. If you know that it has ended, delete ${path}.`;
  return refused("LOCK_HELD", `${subject} is locked by ${who}.`, { remedy, details: { pid: holder.pid } });
}

/** What a rename onto an occupied folder fails with. Windows refuses an empty one too. */
const OCCUPIED = ["ENOTEMPTY", "EEXIST", ...(process.platform === "win32" ? ["EPERM"] : [])];

function tryLock(path: string, purpose: string): Lock | undefined {
  const name = holderName(ownIdentity(), purpose);
  const prepared = `${path}+${name}`;
  try {
    makePrivateFolder(dirname(path));
    clearDeadHolders(path);
    mkdirSync(prepared, 0o700);
    writeFileSync(join(prepared, name), "", { mode: 0o600 });
    renameSync(prepared, path);
    return { release: () => vacate(path, [name]) };
  } catch (error) {
    rmSync(prepared, { recursive: true, force: true });
    if (OCCUPIED.includes(systemCodeOf(error) ?? "")) return undefined;
    throw unwritable(dirname(path), error);
  }
}

function clearDeadHolders(path: string): void {
  const isDead = (name: string) => liveHolder(name) === undefined;
  const prefix = `${basename(path)}+`;
  for (const entry of namesIn(dirname(path))) {
    if (entry === basename(path)) vacate(path, namesIn(path).filter(isDead));
    else if (entry.startsWith(prefix) && isDead(entry.slice(prefix.length))) {
      rmSync(join(dirname(path), entry), { recursive: true, force: true });
    }
  }
}

function vacate(path: string, names: string[]): void {
  for (const name of names) rmSync(join(path, name), { force: true });
  try {
    rmdirSync(path);
  } catch {
    // A successor is already inside, or has already removed it.
  }
}

function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder);
  } catch (error) {
    if (systemCodeOf(error) === "ENOENT") return [];
    throw unwritable(folder, error);
  }
}

function holderName({ pid, started, machine, boot, namespace }: ProcessIdentity, purpose: string): string {
  // Two threads of one process must not prepare the same folder.
  const nonce = Math.random().toString(36).slice(2, 8);
  return [pid, started, machine, boot, namespace, purpose, nonce].map(encodeURIComponent).join("+");
}

function liveHolder(name: string): LockHolder | undefined {
  if (!/^[1-9]\d*\+\d+(\+[^+]*){5}$/.test(name)) return { purpose: "unknown", state: "unknown" };
  const [pid, started, machine = "", boot = "", namespace = "", purpose = ""] = name
    .split("+")
    .map(decodeURIComponent);
  const state = observe({ pid: Number(pid), started: Number(started), machine, boot, namespace });
  return processGone(state) ? undefined : { pid: Number(pid), purpose, state };
}
