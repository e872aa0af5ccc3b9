import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { acquireLock, type Lock, lockHeld, lockHolder } from "../../journal/lock.ts";
import type { Stack } from "./evidence.ts";

// The stack's lock stands for the writer lock of every definition that nobody else holds. A command that goes on
// changing one definition after giving up the stack's lock takes that definition's own first.

const writersFolder = ({ site, journal }: Stack) => join(site.spacesFolder, journal.space, "writers");

export function takeWriterLock(stack: Stack, name: string, purpose: string): Promise<Lock> {
  return acquireLock(join(writersFolder(stack), name), { subject: name, purpose });
}

/** Refuses while another command is changing one of these definitions. */
export function requireNoWriter(stack: Stack, slots: { name: string }[]): void {
  if (!existsSync(writersFolder(stack))) return;
  const names = slots.map(({ name }) => name);
  for (const name of readdirSync(writersFolder(stack)).filter((entry) => names.includes(entry))) {
    const path = join(writersFolder(stack), name);
    const holder = lockHolder(path);
    if (holder) throw lockHeld(path, name, holder);
  }
}
