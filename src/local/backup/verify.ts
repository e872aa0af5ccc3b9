import { createHash, hash } from "node:crypto";
import { closeSync, constants, fstatSync, openSync } from "node:fs";
import { resolve } from "node:path";
import { invalid, messageOf, systemCodeOf } from "../../core/errors.ts";
import type { OperationResult } from "../../core/operation.ts";
import type { LocalOptions } from "../events.ts";
import { isWithin } from "../maintenance/paths.ts";
import { requireContained } from "./containment.ts";
import {
  CHECKSUM_NAME,
  checksumLine,
  damaged,
  MANIFEST_NAME,
  MAX_MANIFEST_BYTES,
  type Manifest,
  parseManifest,
} from "./manifest.ts";
import { type BackupEvent, type Job, runJob } from "./progress.ts";
import { BUFFER_BYTES, type StoredEntry, type TarReader, tarReader } from "./tar.ts";

export interface LocalBackupOptions extends LocalOptions<BackupEvent> {
  /** The archive, relative to `cwd`. */
  file: string;
}

export interface LocalBackupResult extends OperationResult {
  file: string;
  space: string;
  mode?: string;
  inputs: Record<string, string>;
  createdAt: string;
  /** The data folders and files that it holds. */
  data: string[];
  files: number;
  bytes: number;
  /** Members that needed SIGKILL, whose data is as after a crash. */
  forced: string[];
}

/** An open archive, every byte of which has been checked. */
export interface Backup extends Omit<Manifest, "entries"> {
  entries: StoredEntry[];
  read: TarReader["read"];
  /** Throws if the file has been written to since it was opened. */
  requireUnchanged(): void;
}

/** Checks a backup as a restore would, and says what it holds. It needs no stack. */
export function localBackupVerify(options: LocalBackupOptions): Promise<LocalBackupResult> {
  return withBackup(options, async (backup, file) => summaryOf(file, backup));
}

export function summaryOf(file: string, manifest: Manifest): LocalBackupResult {
  const { space, mode, inputs, createdAt, data, entries, members } = manifest;
  return {
    outcome: "succeeded",
    file,
    space,
    mode,
    inputs: Object.fromEntries(inputs.map(({ name, value }) => [name, value])),
    createdAt,
    data: data.map(({ path }) => path),
    files: entries.filter(({ type }) => type === "file" || type === "hardlink").length,
    bytes: entries.reduce((sum, { size = 0 }) => sum + size, 0),
    forced: members.filter(({ forced }) => forced).map(({ name }) => name),
  };
}

export async function withBackup<T>(
  options: LocalBackupOptions,
  work: (backup: Backup, file: string) => Promise<T>,
): Promise<T> {
  const file = resolve(options.cwd ?? "", options.file);
  const fd = openArchive(file);
  try {
    const opened = fstatSync(fd);
    if (!opened.isFile()) throw invalid("BACKUP_PATH_INVALID", `${file} is not a file.`);
    const tar = tarReader(fd, file, opened.size);
    const stored = await runJob("verifying", opened.size, options, digestAll(tar, file));
    const requireUnchanged = () => {
      if (fstatSync(fd).ctimeMs !== opened.ctimeMs) throw damaged(file, "it changed while it was being read");
    };
    return await work({ ...matchManifest(stored, tar, file), read: tar.read, requireUnchanged }, file);
  } finally {
    closeSync(fd);
  }
}

function openArchive(file: string): number {
  try {
    return openSync(file, constants.O_RDONLY | constants.O_NONBLOCK);
  } catch (error) {
    const isMissing = systemCodeOf(error) === "ENOENT";
    const message = isMissing ? `There is no file ${file}.` : `Cannot read ${file}: ${messageOf(error)}.`;
    throw invalid("BACKUP_PATH_INVALID", message);
  }
}

function* digestAll(tar: TarReader, file: string): Job<Map<string, StoredEntry>> {
  const stored = new Map<string, StoredEntry>();
  for (const entry of tar.entries()) {
    const { path, offset, size } = entry;
    if (stored.has(path)) throw damaged(file, `it holds ${path} twice`);
    stored.set(path, entry);
    yield offset;
    if (size === undefined) continue;
    if (size <= BUFFER_BYTES) entry.sha256 = hash("sha256", tar.read(offset, size));
    else {
      const digest = createHash("sha256");
      for (let done = 0; done < size; done += BUFFER_BYTES) {
        digest.update(tar.read(offset + done, size - done));
        yield offset + done;
      }
      entry.sha256 = digest.digest("hex");
    }
  }
  return stored;
}

const COMPARED = ["type", "size", "sha256", "mode", "target"] as const;

/** The manifest, with the archive's own entries in its order, once the two are known to agree exactly. */
function matchManifest(stored: Map<string, StoredEntry>, tar: TarReader, file: string) {
  function take(name: string) {
    const { offset = 0, size, sha256 = "" } = stored.get(name) ?? {};
    if (size === undefined || size > MAX_MANIFEST_BYTES) throw damaged(file, `it has no usable ${name}`);
    stored.delete(name);
    const bytes = Buffer.allocUnsafe(size);
    for (let done = 0; done < size; ) done += tar.read(offset + done, size - done).copy(bytes, done);
    return { text: bytes.toString(), sha256 };
  }
  const { text, sha256 } = take(MANIFEST_NAME);
  const manifest = parseManifest(text, file);
  requireContained(manifest.data, manifest.entries, file);
  if (take(CHECKSUM_NAME).text !== checksumLine(sha256)) throw damaged(file, "its manifest has been altered");

  const entries = manifest.entries.map((listed) => {
    const entry = stored.get(listed.path);
    if (!entry) throw damaged(file, `${listed.path} is missing`);
    const differing = COMPARED.find((field) => entry[field] !== listed[field]);
    if (differing) throw damaged(file, `the ${differing} of ${listed.path} is not what its manifest says`);
    stored.delete(listed.path);
    return entry;
  });
  for (const { path, type } of stored.values()) {
    // Packing an unpacked backup again adds the folders above the data.
    const isAbove =
      type === "folder" && (path === "" || manifest.data.some(({ name }) => isWithin(path, name)));
    if (!isAbove || manifest.data.some(({ name }) => name === path))
      throw damaged(file, `it holds ${path}, which its manifest does not list`);
  }
  return { ...manifest, entries };
}
