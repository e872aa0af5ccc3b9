#!/usr/bin/env node
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Script } from "node:vm";

// Help and a local command are over in tens of milliseconds, and Node's module loader and compiler would double
// that. So this file is built as CommonJS, and each of those as one script that comes with its bytecode.

const [first = "", ...rest] = process.argv.slice(2);

if (first === "local") runScript("local");
else if (["--help", "--version"].includes(first) && rest.length === 0) runScript("help");
else void import("./main.ts");

function runScript(name: string): void {
  const filename = join(__dirname, `${name}.cjs`);
  // Bytecode suits only the Node that made it. Any other finds no such file, and compiles the script as usual.
  const bytecode = join(__dirname, `${name}-${process.version}-${process.platform}-${process.arch}.bin`);
  const cachedData = existsSync(bytecode) ? readFileSync(bytecode) : undefined;
  new Script(readFileSync(filename, "utf8"), { filename, cachedData }).runInThisContext()(require, filename);
}
