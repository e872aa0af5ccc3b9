import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { buildSync } from "esbuild";
import { expect, onTestFinished, test } from "vitest";
import { acquireLock, lockHolder } from "../../src/journal/lock.ts";
import { tempFolder } from "../support/files.js";

const OPTIONS = { subject: "The thing", purpose: "a test" };

/** Gives a function that starts a process running `body`, with `acquireLock` and `fs` in scope. */
function contender(folder, body) {
  const contents = `import fs from "node:fs"; import { acquireLock } from "./src/journal/lock.ts"; ${body}`;
  const outfile = join(tempFolder(), "contender.mjs");
  const stdin = { contents, resolveDir: process.cwd() };
  buildSync({ stdin, outfile, bundle: true, format: "esm", platform: "node" });
  return () => {
    const child = spawn(process.execPath, [outfile], { cwd: folder, stdio: ["pipe", "pipe", "inherit"] });
    onTestFinished(() => child.kill("SIGKILL"));
    return child;
  };
}

test("a live holder is a refusal naming its PID, and a dead one is displaced", async () => {
  const folder = tempFolder();
  const body = `await acquireLock("lock", { purpose: "up" }); console.log("held"); process.stdin.resume();`;
  const holder = contender(folder, body)();
  await once(holder.stdout, "data");
  await expect(acquireLock(join(folder, "lock"), OPTIONS)).rejects.toMatchObject({
    code: "LOCK_HELD",
    message: `The thing is locked by PID ${holder.pid} (up).`,
  });
  holder.kill("SIGKILL");
  await once(holder, "exit");
  (await acquireLock(join(folder, "lock"), OPTIONS)).release();
  expect(readdirSync(folder)).toEqual([]);
});

test("a holder that cannot be seen from here is never displaced", async () => {
  const path = join(tempFolder(), "lock");
  await acquireLock(path, OPTIONS);
  const [name] = readdirSync(path);
  renameSync(join(path, name), join(path, name.split("+").with(4, "elsewhere").join("+")));
  expect(lockHolder(path)).toEqual({ pid: process.pid, purpose: "a test", state: "unknown" });
  await expect(acquireLock(path, OPTIONS)).rejects.toMatchObject({ remedy: expect.stringContaining(path) });
});

test("a lock that a copy or a file manager has left with more files still has one holder", async () => {
  const path = join(tempFolder({ "lock/free": "", "lock/.DS_Store": "" }), "lock");
  const lock = await acquireLock(path, OPTIONS);
  writeFileSync(join(path, "free"), "");
  await expect(acquireLock(path, OPTIONS)).rejects.toMatchObject({ code: "LOCK_HELD" });
  lock.release();
  await acquireLock(path, OPTIONS);
  expect(readdirSync(path)).toHaveLength(2);
});

test("contenders that each die holding the lock never overlap", async () => {
  const folder = tempFolder({ count: "0" });
  const start = contender(
    folder,
    `for (let round = 1; ; round++) {
      const lock = await acquireLock("lock", { purpose: "count", waitsFor: () => true });
      fs.writeFileSync("count", String(Number(fs.readFileSync("count", "utf8")) + 1));
      if (round === 40) process.kill(process.pid, "SIGKILL");
      lock.release({ isLasting: round % 4 > 0 });
    }`,
  );
  await Promise.all(Array.from({ length: 6 }, () => once(start(), "exit")));
  expect(readFileSync(join(folder, "count"), "utf8")).toBe("240");
});
