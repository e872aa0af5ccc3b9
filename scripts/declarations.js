// Keeps the declarations that the public entries reach, and fails if one needs a package that users will lack.
import { readdirSync, readFileSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";

const ROOT = join("dist", "types");
const IMPORT = /(?:from |import\()"([^"]+)"/g;

/** Each file, with the chain of imports that leads to it. */
const reached = new Map(["index.d.ts", "testing.d.ts"].map((file) => [file, [file]]));

for (const [file, chain] of reached) {
  const code = readFileSync(join(ROOT, file), "utf8").replace(/\/\*\*.*?\*\//gs, "");
  for (const [, specifier] of code.matchAll(IMPORT)) {
    if (specifier.startsWith("node:")) continue;
    if (!specifier.startsWith(".")) {
      const fix = "Keep that type out of what these files export, or mark the export @internal.";
      throw new Error(`The public types need ${specifier}, through ${chain.join(" > ")}. ${fix}`);
    }
    const next = join(dirname(file), specifier).replace(/\.ts$/, ".d.ts");
    if (!reached.has(next)) reached.set(next, [...chain, next]);
  }
}

for (const file of readdirSync(ROOT, { recursive: true })) {
  if (file.endsWith(".d.ts") && !reached.has(file)) rmSync(join(ROOT, file));
}
