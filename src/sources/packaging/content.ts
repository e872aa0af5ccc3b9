import { readdirSync, readFileSync, realpathSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { sha256 } from "../../core/digest.ts";

/** Something to upload. Its hash is known without zipping, so a deploy that changes nothing zips nothing. */
export interface Content {
  hash: string;
  isArchive: boolean;
  /** Throws if the files no longer match the hash, or the wrong bytes would keep that name for good. */
  bytes(): Promise<Uint8Array>;
}

interface Entry {
  /** Inside the archive. */
  name: string;
  path: string;
  mode: number;
}

/** Four times what Lambda takes, and twice what Elastic Beanstalk does. */
const MAX_BYTES = 1_000_000_000;
const MAX_FILES = 500_000;
const END_OF_ZIP = Buffer.from("PK\x05\x06", "latin1");
const LONGEST_ZIP_TRAILER = 65_557;

export function contentOf(path: string, mustBeZip: boolean): Content {
  const isFolder = statSync(path).isDirectory();
  const entries = listFiles(path, isFolder ? "" : basename(path));
  if (isFolder) return archiveOf(entries);
  const bytes = readFileSync(path);
  const isZip = bytes.includes("PK") && bytes.subarray(-LONGEST_ZIP_TRAILER).includes(END_OF_ZIP);
  if (mustBeZip && !isZip) return archiveOf(entries);
  const hash = sha256(bytes);
  return { hash, isArchive: isZip, bytes: async () => reread(path, hash) };
}

function archiveOf(entries: Entry[]): Content {
  if (entries.length === 0) throw new Error("the folder holds no file");
  const files = entries.map((entry) => ({ ...entry, hash: sha256(readFileSync(entry.path)) }));
  return {
    hash: sha256(JSON.stringify(files.map(({ name, mode, hash }) => [name, mode, hash]))),
    isArchive: true,
    async bytes() {
      const zip = new (await import("yazl")).default.ZipFile();
      // A zip's own time has no zone, so the same local time gives the same bytes everywhere.
      const time = { mtime: new Date(1980, 0, 1), forceDosTimestamp: true };
      const output = zip.outputStream as Readable;
      // Buffers would all be deflated at once, at 256 kB of working memory each.
      for (const { name, path, mode, hash } of files) {
        zip.addReadStreamLazy(name, { mode, ...time }, (give) => {
          try {
            give(null, Readable.from(reread(path, hash), { objectMode: false }));
          } catch (error) {
            output.destroy(error as Error);
          }
        });
      }
      zip.end();
      return buffer(output);
    },
  };
}

function reread(path: string, hash: string): Buffer {
  const bytes = readFileSync(path);
  if (sha256(bytes) !== hash) throw new Error(`${path} changed while it was being packaged`);
  return bytes;
}

/** In a fixed order, through links, and with no trace of the owner's umask but whether a file is executable. */
function listFiles(root: string, rootName: string): Entry[] {
  const entries: Entry[] = [];
  let totalBytes = 0;
  function visit(path: string, name: string, ancestors: string[]): void {
    const stats = statSync(path);
    if (stats.isDirectory()) {
      const real = realpathSync(path);
      if (ancestors.includes(real)) throw new Error(`${path} is a link to a folder that holds it`);
      for (const child of readdirSync(path).sort()) {
        visit(join(path, child), name ? `${name}/${child}` : child, [...ancestors, real]);
      }
      return;
    }
    if (!stats.isFile()) throw new Error(`${path} is neither a file nor a folder`);
    totalBytes += stats.size;
    if (totalBytes > MAX_BYTES) throw new Error("it is larger than the limit of 1 GB");
    if (entries.length >= MAX_FILES) throw new Error(`it holds more than the limit of ${MAX_FILES} files`);
    entries.push({ name, path, mode: stats.mode & 0o111 ? 0o100755 : 0o100644 });
  }
  visit(root, rootName, []);
  return entries;
}
