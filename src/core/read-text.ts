import { readFileSync, statSync } from "node:fs";
import { getBOMEncoding } from "@exodus/bytes/encoding-lite.js";
import { invalid, messageOf, systemCodeOf } from "./errors.ts";

const REASONS: Record<string, string> = {
  ENOENT: "there is no such file",
  EISDIR: "it is a folder",
  EACCES: "permission is denied",
  ERR_ENCODING_INVALID_ENCODED_DATA: "it is not UTF-8 or UTF-16 text. Save it as UTF-8",
};

/** Reads a file that a person saved: UTF-8 or UTF-16, with any byte-order mark and CRLF line ends removed. */
export function readText(path: string, maxBytes: number): string {
  try {
    if (statSync(path).size > maxBytes) throw new Error(`it is larger than the limit of ${maxBytes} bytes`);
    const bytes = readFileSync(path);
    const text = new TextDecoder(getBOMEncoding(bytes) ?? "utf-8", { fatal: true }).decode(bytes);
    if (text.includes("\0"))
      throw new Error("it is binary, or UTF-16 with no byte-order mark. Save it as UTF-8");
    return text.replace(/\r\n?/g, "\n");
  } catch (error) {
    const reason = REASONS[systemCodeOf(error) ?? ""] ?? messageOf(error);
    throw invalid("FILE_UNREADABLE", `Cannot read ${path}: ${reason}.`, { cause: error });
  }
}
