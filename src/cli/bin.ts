#!/usr/bin/env node
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Script } from "node:vm";

/** Bytecode suits only the Node that made it. Any other finds no such file, and compiles the script as usual. */
const BYTECODE_FILE = `local-${process.version}-${process.platform}-${process.arch}.bin`;

// A local command is over in tens of milliseconds, and Node's module loader and compiler would double that. So this
// file is built as CommonJS, and the local commands as one script that comes with its bytecode.

if (process.argv[2] === "local") {
  const [filename, bytecode] = [join(__dirname, "local.cjs"), join(__dirname, BYTECODE_FILE)];
  const cachedData = existsSync(bytecode) ? readFileSync(bytecode) : undefined;
  new Script(readFileSync(filename, "utf8"), { filename, cachedData }).runInThisContext()(require, filename);
} else {
  void import("./main.ts");
}
