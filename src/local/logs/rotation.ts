import {
  closeSync,
  constants,
  fstatSync,
  ftruncateSync,
  openSync,
  readSync,
  renameSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { rotatedPath } from "./reader.ts";

/** A log that its writers hold open for appending. It is kept open too, so it stays bounded even once deleted. */
export interface BoundedLog {
  /** Past the limit, moves the log's content to its one older copy. */
  bound(limitBytes: number): void;
  close(): void;
}

export function openBoundedLog(path: string): BoundedLog {
  const fd = openSync(path, constants.O_RDWR | constants.O_NOFOLLOW);
  return {
    bound(limitBytes) {
      const { size, nlink } = fstatSync(fd);
      if (size <= limitBytes) return;
      if (nlink === 0) ftruncateSync(fd);
      else rotate(fd, path, size > 2 * limitBytes ? size - limitBytes : 0, 2 * limitBytes);
    },
    close: () => closeSync(fd),
  };
}

/** The writers cannot be made to reopen the file, so it is copied and then emptied in place. */
function rotate(fd: number, path: string, start: number, mostBytes: number): void {
  const draft = `${rotatedPath(path)}.tmp`;
  let copy: number | undefined;
  try {
    copy = openSync(draft, "w", 0o600);
    copyToEnd(fd, copy, start, start + mostBytes);
    ftruncateSync(fd);
    renameSync(draft, rotatedPath(path));
  } catch {
    // With no room for a copy, the bound matters more than the old lines.
    ftruncateSync(fd);
    rmSync(draft, { force: true });
  } finally {
    if (copy !== undefined) closeSync(copy);
  }
}

const buffer = Buffer.allocUnsafe(64 * 1024);

function copyToEnd(from: number, to: number, start: number, end: number): void {
  for (let at = start, length = 1; length > 0 && at < end; at += length) {
    length = readSync(from, buffer, 0, Math.min(buffer.length, end - at), at);
    if (length > 0) writeFileSync(to, buffer.subarray(0, length));
  }
}
