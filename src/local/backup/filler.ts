import type { ArchiveFile } from "./archive-file.ts";
import { damaged } from "./manifest.ts";
import { BLOCK_BYTES, type StoredEntry } from "./tar.ts";

const ZEROS = /^\0*$/;
/** Readers take a checksum's leading digits and ignore the rest of its field. */
const HEADER = /^.{148} *[0-7]+[ \0]+(?<=^.{156})/s;
const END_OF_EXTENDED_HEADER = /^[^\0]*\n\0*$/;

/**
 * Checks the bytes that neither a header's checksum nor a file's digest covers, and that the end mark is there.
 * A change to one is a sign of a failing disk or a bad copy, of which the owner should hear before needing it.
 */
export function requireCleanFiller({ file, size, read }: ArchiveFile, entries: StoredEntry[]): void {
  function expect(pattern: RegExp, position: number, length = BLOCK_BYTES): void {
    if (!pattern.test(read(position, length).toString("latin1")))
      throw damaged(file, `it has stray data near byte ${position}`);
  }
  let end = 0;
  for (const { offset, size = 0, hasExtendedHeader } of entries) {
    expect(HEADER, end);
    if (hasExtendedHeader) expect(END_OF_EXTENDED_HEADER, offset - 2 * BLOCK_BYTES);
    if (end < offset - BLOCK_BYTES) expect(HEADER, offset - BLOCK_BYTES);
    end = offset + Math.ceil(size / BLOCK_BYTES) * BLOCK_BYTES;
    expect(ZEROS, offset + size, end - offset - size);
  }
  for (let at = end; at < Math.max(size, end + 2 * BLOCK_BYTES); at += BLOCK_BYTES) expect(ZEROS, at);
}
