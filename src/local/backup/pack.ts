import { createHash, hash } from "node:crypto";
import { closeSync, constants, lstatSync, openSync, readSync } from "node:fs";
import { failed, refused, type StackwrightError, systemCodeOf } from "../../core/errors.ts";
import { formatBytes } from "../../core/words.ts";
import {
  CHECKSUM_NAME,
  checksumLine,
  encodeManifest,
  MANIFEST_NAME,
  MAX_MANIFEST_BYTES,
  type Manifest,
} from "./manifest.ts";
import type { Job } from "./progress.ts";
import { type SourceEntry, sourceOf, unreadable } from "./survey.ts";
import { BUFFER_BYTES, type TarWriter, tarWriter } from "./tar.ts";

/** A file swapped for a link or a FIFO since the survey is neither followed nor waited for. */
const READ_FLAGS = constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK;

/** Writes the entries, reading each file once, and then the manifest with their digests. */
export function* pack(
  fd: number,
  manifest: Omit<Manifest, "entries"> & { entries: SourceEntry[] },
): Job<void> {
  const tar = tarWriter(fd);
  let bytes = 0;
  for (const entry of manifest.entries) {
    tar.header(entry);
    if (entry.size === undefined) continue;
    yield* packContent(tar, entry, entry.size, bytes);
    bytes += entry.size;
  }
  // Looked at last, so that the files are known to be of one moment, and not only each whole.
  for (const entry of manifest.entries) {
    const now = lstatSync(sourceOf(entry), { throwIfNoEntry: false });
    if (now?.ctimeMs !== entry.ctimeMs || now.size !== (entry.size ?? now.size)) throw changed(entry);
    yield bytes;
  }
  const sha256 = packText(tar, MANIFEST_NAME, encodeManifest(manifest));
  packText(tar, CHECKSUM_NAME, [Buffer.from(checksumLine(sha256))]);
  tar.end();
}

function* packContent(tar: TarWriter, entry: SourceEntry, size: number, bytesBefore: number): Job<void> {
  const fd = reading(entry, () => openSync(sourceOf(entry), READ_FLAGS));
  function next(length: number): Buffer {
    const chunk = tar.reserve(length);
    for (let done = 0, got = -1; done < length; done += got) {
      got = reading(entry, () => readSync(fd, chunk, done, length - done, null));
      if (got === 0) throw changed(entry);
    }
    return chunk;
  }
  try {
    if (size <= BUFFER_BYTES) entry.sha256 = hash("sha256", next(size));
    else {
      const digest = createHash("sha256");
      for (let done = 0; done < size; done += BUFFER_BYTES) {
        yield bytesBefore + done;
        digest.update(next(Math.min(BUFFER_BYTES, size - done)));
      }
      entry.sha256 = digest.digest("hex");
    }
  } finally {
    closeSync(fd);
  }
  tar.pad(size);
  yield bytesBefore + size;
}

function reading<T>(entry: SourceEntry, call: () => T): T {
  try {
    return call();
  } catch (error) {
    throw systemCodeOf(error) === "ENOENT" ? changed(entry) : unreadable(sourceOf(entry), error);
  }
}

function changed(entry: SourceEntry): StackwrightError {
  return failed(
    "DATA_CHANGED",
    `${sourceOf(entry)} changed while it was being copied, so no backup was made.`,
    {
      remedy: "Something outside the stack is writing there. Stop it, then run the command again.",
    },
  );
}

/** Gives the text's SHA-256. */
function packText(tar: TarWriter, path: string, pieces: Buffer[]): string {
  const size = pieces.reduce((sum, { length }) => sum + length, 0);
  if (size > MAX_MANIFEST_BYTES) {
    const message = `The data has too many files: a manifest is limited to ${formatBytes(MAX_MANIFEST_BYTES)}.`;
    throw refused("DATA_UNUSABLE", message);
  }
  tar.header({ path, type: "file", mode: 0o600, size, uid: 0, gid: 0, mtimeMs: Date.now() });
  const digest = createHash("sha256");
  for (const bytes of pieces) {
    digest.update(bytes);
    for (let done = 0; done < bytes.length; ) {
      done += bytes.copy(tar.reserve(Math.min(BUFFER_BYTES, bytes.length - done)), 0, done);
    }
  }
  tar.pad(size);
  return digest.digest("hex");
}
