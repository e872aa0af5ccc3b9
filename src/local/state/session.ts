import { existsSync, readdirSync, unlinkSync } from "node:fs";
import { join } from "node:path";
import { type Clock, systemClock } from "../../core/clock.ts";
import { failed, interrupted, StackwrightError } from "../../core/errors.ts";
import { advise, type Command } from "../../core/finding.ts";
import { acquireLock, type Lock, type LockHolder, lockHeld, lockHolder } from "../../journal/lock.ts";
import type { LocalEvent, LocalOptions } from "../events.ts";
import { requireNoCut, settleMaintenance } from "../maintenance/fence.ts";
import { type Maintenance, readMaintenance } from "../maintenance/journal.ts";
import type { Stack } from "./evidence.ts";
import { newId, type Operation, occupied, slotsOf } from "./journal.ts";
import { type Records, readRecords } from "./records.ts";
import { ignoreInGit, JOURNAL_FILE, lockPath, receiptsFolder, type Site } from "./site.ts";

/** A stack whose journal this process alone may change. */
export interface Session extends Stack, Records {
  /** Nothing is locked, and nothing may be committed. */
  isPreview: boolean;
  /** The last commit found the disk full, and was let pass. Only a plain `down` goes on like this. */
  isUnrecorded?: boolean;
  maintenance: Maintenance;
  clock: Clock;
  signal?: AbortSignal;
  emit(event: LocalEvent): void;
}

/** These holders are done in an instant, so they are waited for. Any other is a refusal. */
export function holdsBriefly({ purpose, state }: LockHolder): boolean {
  return state === "running" && (purpose === "keeper" || purpose === "agent");
}

/**
 * Holds the stack's lock for the whole of `work`, which gets the journals as they are under that lock. A
 * preserved stack refuses, unless `admitsCut`.
 */
export async function withStack<T>(
  site: Site,
  purpose: string,
  options: LocalOptions & { dryRun?: boolean; admitsCut?: boolean },
  work: (session: Session) => Promise<T>,
): Promise<T> {
  const { signal, clock = systemClock, dryRun = false } = options;
  const subject = `The stack in ${site.root}`;
  const holder = dryRun ? lockHolder(lockPath(site)) : undefined;
  if (holder && !holdsBriefly(holder)) throw lockHeld(lockPath(site), subject, holder);
  const waitsFor = purpose === "keeper" ? () => true : holdsBriefly;
  const lock = dryRun ? undefined : await acquireLock(lockPath(site), { subject, purpose, signal, waitsFor });
  try {
    const records = await readRecords(site);
    const emit = (event: LocalEvent) => options.onEvent?.(event);
    if (records.copiedFrom !== undefined) emit({ type: "notice", ...copiedRoot(records.copiedFrom) });
    const maintenance = await readMaintenance({ ...records, site });
    const session = { ...records, site, maintenance, isPreview: dryRun, clock, signal, emit };
    // The keeper restarts only what the journal still wants, and has nobody to report to.
    if (purpose !== "keeper") {
      await settleMaintenance(session);
      if (!options.admitsCut) requireNoCut(session);
    }
    return await work(session);
  } finally {
    // A folder with no journal is left as it was found.
    lock?.release({ isLasting: existsSync(join(site.stateFolder, JOURNAL_FILE)) });
  }
}

export function copiedRoot(original: string) {
  return {
    code: "COPIED_ROOT",
    message: `This folder is a copy of ${original}, whose members are left alone.`,
  };
}

// The stack's lock stands for the writer lock of every definition that nobody else holds. A command that goes on
// changing one definition after giving up the stack's lock takes that definition's own first.

const writersFolder = ({ site, journal }: Stack) => join(site.spacesFolder, journal.space, "writers");

export function takeWriterLock(session: Session, name: string, purpose: string): Promise<Lock> {
  return acquireLock(join(writersFolder(session), name), { subject: name, purpose });
}

/** Refuses while another command is changing one of these definitions. */
export function requireNoWriter(stack: Stack, names: string[]): void {
  if (!existsSync(writersFolder(stack))) return;
  for (const name of readdirSync(writersFolder(stack)).filter((entry) => names.includes(entry))) {
    const path = join(writersFolder(stack), name);
    const holder = lockHolder(path);
    if (holder) throw lockHeld(path, name, holder);
  }
}

/**
 * Runs `apply` as the journal's operation and records its outcome. The operation becomes durable with the first
 * commit in `apply`, which must come before its first effect. `again` is the command that finishes it.
 */
export async function recordOperation(
  session: Session,
  facts: Pick<Operation, "kind" | "withAgents" | "maintenanceAttemptId">,
  again: Command,
  apply: (operation: Operation) => Promise<void>,
): Promise<void> {
  const { journal } = session;
  const operation: Operation = {
    ...facts,
    id: newId(),
    phase: "applying",
    recordedAt: new Date().toISOString(),
  };
  journal.operation = operation;
  try {
    await apply(operation);
    operation.phase = "completed";
    await session.commit();
    tidy(session);
  } catch (error) {
    // Once a write has failed, what is on disk is left for the next command to settle.
    if (error instanceof StackwrightError && ["STATE_UNWRITABLE", "JOURNAL_CHANGED"].includes(error.code)) {
      throw failed(error.code, error.message, { remedy: error.remedy, cause: error });
    }
    closeUnfinished(session);
    const succeeded = journal.members.some(({ state }) => ["started", "reused", "stopped"].includes(state));
    operation.phase = succeeded ? "partial" : "failed";
    await session.commit();
    tidy(session);
    if (!session.signal?.aborted) throw error;
    const message = `The ${facts.kind} was interrupted. Every process that runs is recorded.`;
    throw interrupted("INTERRUPTED", message, advise("To finish it, run:", again));
  }
}

/** Ends what an operation had planned and not done. */
export function closeUnfinished({ journal }: Stack): void {
  for (const member of journal.members) {
    member.replacement = undefined;
    if (member.state === "planned") member.state = member.instance ? "unknown" : "not-attempted";
  }
}

/** After a commit, removes the receipts that it no longer names. Also keeps the state folder out of version control. */
export function tidy({ site, journal, isUnrecorded }: Session): void {
  if (isUnrecorded) return;
  const named = new Set(
    occupied(slotsOf(journal)).flatMap(({ instance }) => [instance.id, instance.stop?.id]),
  );
  const receipts = receiptsFolder(site, journal.space);
  try {
    ignoreInGit(site);
    for (const id of readdirSync(receipts)) if (!named.has(id)) unlinkSync(join(receipts, id));
  } catch {
    // Nothing depends on either, and the next operation tries again.
  }
}
