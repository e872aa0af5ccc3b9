import { appendFileSync, statSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { logReader } from "../../src/local/logs/reader.ts";
import { openBoundedLog } from "../../src/local/logs/rotation.ts";
import { tempFile, writeFiles } from "../support/files.js";
import { errorOf, newStack } from "./stack.js";

test("a reader gets every byte once, however writes, rotations and reads interleave", () => {
  const write = fc.record({
    text: fc.string({ unit: fc.constantFrom("a", "é", "\n"), maxLength: 20 }),
    rotates: fc.boolean(),
  });
  const property = fc.property(fc.array(write, { maxLength: 12 }), (writes) => {
    const path = tempFile("a.log", "");
    const [reader, log] = [logReader(path, 0), openBoundedLog(path)];
    let seen = "";
    for (const { text, rotates } of writes) {
      appendFileSync(path, text);
      if (rotates) log.bound(Math.max(1, statSync(path).size - 1));
      seen += [...reader.read()].join("");
    }
    log.close();
    expect(seen + reader.unfinishedLine()).toBe(writes.map(({ text }) => text).join(""));
  });
  fc.assert(property, { seed: 1, numRuns: 50 });
});

test("the tail reaches into the rotated log", async () => {
  const stack = newStack(() => ({ members: { web: { command: "true" } } }));
  writeFiles(stack.root, { ".stackwright/web.log.1": "1\n2\n3\n", ".stackwright/web.log": "4\r\n\n6" });
  expect(await stack.logs({ tail: 0 })).toEqual([]);
  expect(await stack.logs({ tail: 2 })).toEqual(["", "6"]);
  expect(await stack.logs({ tail: 4 })).toEqual(["3", "4", "", "6"]);
  expect(await stack.logs({ tail: Number.POSITIVE_INFINITY })).toHaveLength(6);
  expect((await errorOf(stack.logs({ members: ["wep"] }))).message).toContain("Did you mean web?");
});

test.each([
  [".stackwright", "JOURNAL_UNREADABLE"],
  [".stackwright/web.log/inside", "FILE_UNREADABLE"],
])("logs names the cause when %s is in its way", async (path, code) => {
  const stack = newStack(() => ({ members: { web: { command: "true" } } }), { files: { [path]: "" } });
  expect(await errorOf(stack.logs())).toMatchObject({ name: "StackwrightError", code });
});

test("logs -f prefixes and colours lines, takes in a new member, and ends when its reader goes", async () => {
  const talker = (word) => ({
    command: `while :; do printf '\\033]0;title\\007${word}\\n'; sleep 0.05; done`,
  });
  const stack = newStack(() => ({ members: { a: talker("one") } }));
  const { child, done, printed, output } = stack.start(["logs", "-f"], { FORCE_COLOR: "1" });
  await stack.up();
  await printed(/one\n/);
  expect(output.stdout.split("\n")[0]).toBe("\u001b[36ma |\u001b[39m one");
  stack.declare(() => ({ members: { a: talker("one"), later: talker("two") } }));
  await stack.up();
  await printed(/later \|.* two\n/);
  child.stdout.destroy();
  expect((await done).code).toBe(0);
});
