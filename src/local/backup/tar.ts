import { readSync, writeSync } from "node:fs";
import { Header } from "tar/header";
import { Pax } from "tar/pax";
import { type Attributes, damaged, type Entry } from "./manifest.ts";

// The library encodes and decodes the headers. The bytes between them pass through one reused buffer, because a
// stream for each entry costs more than copying a small file does.

export const BLOCK_BYTES = 512;
export const BUFFER_BYTES = 1024 * 1024;
const ZEROS = Buffer.alloc(BLOCK_BYTES);
const TAR_TYPES = { file: "File", folder: "Directory", symlink: "SymbolicLink", hardlink: "Link" } as const;
const ENTRY_TYPES = new Map(
  Object.entries(TAR_TYPES).map(([ours, tar]) => [tar as string, ours as Entry["type"]]),
);

const paddingAfter = (size: number) => (BLOCK_BYTES - (size % BLOCK_BYTES)) % BLOCK_BYTES;

export function writeAll(fd: number, bytes: Buffer): void {
  for (let done = 0; done < bytes.length; ) done += writeSync(fd, bytes, done);
}

/** The library marks every header as ustar. One marked as GNU's has half as many fields to decode. */
function encodeAsGnu(header: Header, block: Buffer): void {
  header.encode(block);
  block.write("  \0", 262, "latin1");
  // Those three bytes replace "\0" "00", and add up to 32 less.
  block.write(`${((header.cksum ?? 0) - 32).toString(8).padStart(6, "0")}\0 `, 148, "latin1");
}

export interface TarWriter {
  header(entry: Entry & Attributes): void;
  /** The next bytes of the archive, for the caller to fill. At most {@link BUFFER_BYTES}. */
  reserve(length: number): Buffer;
  /** Ends a file's content. */
  pad(size: number): void;
  end(): void;
}

export function tarWriter(fd: number): TarWriter {
  const buffer = Buffer.allocUnsafeSlow(BUFFER_BYTES);
  let used = 0;
  function flush(): void {
    writeAll(fd, buffer.subarray(0, used));
    used = 0;
  }
  function reserve(length: number): Buffer {
    if (used + length > buffer.length) flush();
    used += length;
    return buffer.subarray(used - length, used);
  }
  const zeroed = (length: number) => reserve(length).fill(0);

  /** GNU's form, which every tar reads, and which carries a name with a newline in it. */
  function shortened(name: string, type: "NextFileHasLongPath" | "NextFileHasLongLinkpath"): string {
    const size = Buffer.byteLength(name) + 1;
    if (size <= 100 && size === name.length + 1) return name;
    encodeAsGnu(new Header({ path: "././@LongLink", type, size, mode: 0 }), zeroed(BLOCK_BYTES));
    zeroed(size + paddingAfter(size)).write(name);
    return name
      .replace(/[^ -~]/g, "_")
      .slice(0, 98)
      .replace(/\/$/, "_");
  }
  return {
    header({ path, type, mode, size = 0, target, uid, gid, mtimeMs }) {
      const linkpath = target && shortened(target, "NextFileHasLongLinkpath");
      const name = shortened(type === "folder" ? `${path}/` : path, "NextFileHasLongPath");
      const mtime = new Date(Math.max(0, Math.floor(mtimeMs / 1000) * 1000));
      const header = new Header();
      // Given to the constructor, the fields would be copied through several arrays.
      Object.assign(header, {
        path: name,
        mode,
        size,
        linkpath,
        uid,
        gid,
        mtime,
        devmaj: undefined,
        devmin: undefined,
      });
      header.type = TAR_TYPES[type];
      encodeAsGnu(header, zeroed(BLOCK_BYTES));
    },
    reserve,
    pad: (size) => void zeroed(paddingAfter(size)),
    end() {
      zeroed(2 * BLOCK_BYTES);
      flush();
    },
  };
}

export interface StoredEntry extends Entry, Attributes {
  /** Where its content starts in the archive. */
  offset: number;
}

export interface TarReader {
  /** Up to {@link BUFFER_BYTES} of the `length` bytes at `position`, valid until the next read. */
  read(position: number, length: number): Buffer;
  entries(): Generator<StoredEntry>;
}

/** Stricter than `tar`: every byte must be a valid header, content or zero, and the end mark must be there. */
export function tarReader(fd: number, file: string, archiveBytes: number): TarReader {
  const buffer = Buffer.allocUnsafeSlow(BUFFER_BYTES);
  let [start, end] = [0, 0];
  function read(position: number, length: number): Buffer {
    const until = position + Math.min(length, buffer.length);
    if (position < start || until > end) {
      [start, end] = [position, position];
      for (let got = -1; end < until; end += got) {
        got = readSync(fd, buffer, end - start, buffer.length - (end - start), end);
        if (got === 0)
          throw damaged(
            file,
            archiveBytes < BLOCK_BYTES ? "it is too short to be a tar archive" : "it is cut off",
          );
      }
    }
    return buffer.subarray(position - start, until - start);
  }
  function requireZeros(position: number, until: number): void {
    for (let at = position; at < until; at += BLOCK_BYTES) {
      const bytes = read(at, Math.min(BLOCK_BYTES, until - at));
      if (ZEROS.compare(bytes, 0, bytes.length, 0, bytes.length) !== 0)
        throw damaged(file, `it has stray data near byte ${at}`);
    }
  }
  function headerAt(position: number): Header {
    const block = read(position, BLOCK_BYTES);
    try {
      const header = new Header(block);
      // The checksum covers all but its own field, of which the library reads only the leading digits.
      const isWhole = header.cksumValid && /^ *[0-7]+[ \0]+$/.test(block.toString("latin1", 148, 156));
      if (isWhole || header.nullBlock) return header;
    } catch {
      // A number in it is out of range.
    }
    const why =
      position === 0 ? "it is not an uncompressed tar archive" : `its header at byte ${position} is corrupt`;
    throw damaged(file, why);
  }

  function* entries(): Generator<StoredEntry> {
    let long: { path?: string; linkpath?: string } = {};
    let position = 0;
    for (let header = headerAt(0); !header.nullBlock; header = headerAt(position)) {
      const { size = 0, mode = 0, uid = 0, gid = 0 } = header;
      const offset = position + BLOCK_BYTES;
      position = offset + size + paddingAfter(size);
      if (position > archiveBytes) throw damaged(file, "it is cut off");
      const type = ENTRY_TYPES.get(header.type);
      if (type) {
        const path = (long.path ?? header.path ?? "").replace(/^\.\/|\/$/g, "");
        const target = type.endsWith("link") ? (long.linkpath ?? header.linkpath) : undefined;
        const mtimeMs = header.mtime?.getTime() || 0;
        const stated = type === "file" ? size : undefined;
        yield {
          path,
          type,
          mode: mode & 0o7777,
          size: stated,
          sha256: undefined,
          target,
          uid,
          gid,
          mtimeMs,
          offset,
        };
        long = {};
      } else {
        const text = read(offset, size).toString();
        if (header.type === "NextFileHasLongPath") long.path = text.replace(/\0$/, "");
        else if (header.type === "NextFileHasLongLinkpath") long.linkpath = text.replace(/\0$/, "");
        else if (header.type === "ExtendedHeader") long = Pax.parse(text);
        else throw damaged(file, `${header.path} is a ${header.type}, which no backup holds`);
      }
      requireZeros(offset + size, position);
    }
    requireZeros(position, Math.max(position + 2 * BLOCK_BYTES, archiveBytes));
  }
  return { read, entries };
}
