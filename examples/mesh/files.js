import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { fileURLToPath } from "node:url";

/** A path in the mesh's folder, wherever the command is run from. */
export const here = (path) => fileURLToPath(new URL(path, import.meta.url));

export const readJson = (path) =>
  existsSync(here(path)) ? JSON.parse(readFileSync(here(path), "utf8")) : undefined;

/** Whole or not at all, and readable by its owner only. */
export function writePrivate(path, text) {
  const draft = `${here(path)}.${process.pid}`;
  mkdirSync(dirname(draft), { recursive: true, mode: 0o700 });
  writeFileSync(draft, text, { mode: 0o600, flush: true });
  renameSync(draft, here(path));
}
