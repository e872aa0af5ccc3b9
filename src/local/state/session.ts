import { existsSync, readdirSync, unlinkSync } from "node:fs";
import { join } from "node:path";
import { type Clock, systemClock } from "../../core/clock.ts";
import { failed, interrupted, refused, StackwrightError } from "../../core/errors.ts";
import { advise, type Command, type Finding } from "../../core/finding.ts";
import { acquireLock, type Lock, type LockHolder, lockHeld, lockHolder } from "../../journal/lock.ts";
import { aimedAt } from "../advice.ts";
import type { LocalEvent, SpaceOptions } from "../events.ts";
import { requireNoCut, settleMaintenance } from "../maintenance/fence.ts";
import { type Maintenance, readMaintenance } from "../maintenance/journal.ts";
import type { Stack } from "./evidence.ts";
import { newId, type Operation, occupied, type StackJournal, slotsOf } from "./journal.ts";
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

interface SessionOptions extends SpaceOptions {
  dryRun?: boolean;
  /** Whether the work can be done on a preserved stack, which otherwise refuses. */
  admitsCut?: boolean;
}

/** Holds the stack's lock for the whole of `work`, which gets the journals as they are under that lock. */
export async function withStack<T>(
  site: Site,
  purpose: string,
  options: SessionOptions,
  work: (session: Session) => Promise<T>,
): Promise<T> {
  const { signal, clock = systemClock, dryRun = false } = options;
  const aim = <F extends Finding>(finding: F) => aimedAt(site, options.space, finding);
  let lock: Lock | undefined;
  try {
    lock = await lockStack(site, purpose, options);
    const records = await readRecords(site);
    claimFor(process.geteuid?.(), records.journal);
    const emit = (event: LocalEvent) => options.onEvent?.(event.type === "notice" ? aim(event) : event);
    if (records.copiedFrom !== undefined) emit({ type: "notice", ...copiedRoot(records.copiedFrom) });
    const maintenance = await readMaintenance({ ...records, site });
    const session = { ...records, site, maintenance, isPreview: dryRun, clock, signal, emit };
    // The keeper restarts only what the journal still wants, and has nobody to report to.
    if (purpose !== "keeper") {
      await settleMaintenance(session);
      if (!options.admitsCut) requireNoCut(session);
    }
    return await work(session);
  } catch (error) {
    if (error instanceof StackwrightError && options.space !== undefined)
      throw new StackwrightError(error.outcome, { ...aim(error.toFinding()), details: error.details });
    if (error instanceof StackwrightError || !signal?.aborted) throw error;
    throw interrupted("INTERRUPTED", "The command was interrupted.", {
      remedy: "Run it again to finish it.",
    });
  } finally {
    // A folder with no journal is left as it was found.
    lock?.release({ isLasting: existsSync(join(site.stateFolder, JOURNAL_FILE)) });
  }
}

/** A preview takes no lock, and refuses as the real command would. */
async function lockStack(site: Site, purpose: string, { dryRun, signal }: SessionOptions) {
  const [path, subject] = [lockPath(site), `The stack in ${site.root}`];
  const waitsFor = purpose === "keeper" ? () => true : holdsBriefly;
  if (!dryRun) return acquireLock(path, { subject, purpose, signal, waitsFor });
  const holder = lockHolder(path);
  if (holder && !waitsFor(holder)) throw lockHeld(path, subject, holder);
  return undefined;
}

/** Only root can open another user's stack. It would launch members as root, and leave files that lock their owner out. */
function claimFor(uid: number | undefined, journal: StackJournal): void {
  if (uid === 0 && journal.uid) {
    throw refused("STACK_OF_OTHER_USER", `${journal.space} belongs to the user with id ${journal.uid}.`, {
      remedy: `Run the command as that user: without sudo, or with sudo -u '#${journal.uid}'. Their \`release\` gives the stack up.`,
    });
  }
  journal.uid = uid;
}

export function copiedRoot(original: string) {
  return {
    code: "COPIED_ROOT",
    message: `This folder is a copy of ${original}, whose members are left alone.`,
  };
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
