import { execFileSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import manifest from "../package.json" with { type: "json" };
import * as source from "../src/index.ts";
import { runCli } from "./support/cli.js";

test("--version and --help give what the whole program would", async () => {
  expect(await runCli(["--version"])).toMatchObject({ code: 0, stdout: `${manifest.version}\n` });
  const [quick, whole] = await Promise.all([runCli(["--help"]), runCli(["help"])]);
  expect(quick).toMatchObject({ code: 0, stdout: expect.stringContaining("deploy") });
  expect(quick.stdout).toBe(whole.stdout);
});

test("the built library has every export of the source, and throws its own error class", () => {
  const script = `
    const library = await import("stackwright");
    const error = await library.drift().catch((error) => error);
    console.log(JSON.stringify([Object.keys(library), error instanceof library.StackwrightError]));`;
  const cwd = fileURLToPath(new URL("..", import.meta.url));
  const printed = execFileSync(process.execPath, ["--input-type=module", "-e", script], { cwd });
  expect(JSON.parse(printed)).toEqual([Object.keys(source).sort(), true]);
});
