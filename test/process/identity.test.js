import { spawn } from "node:child_process";
import { once } from "node:events";
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { identify, observe, ownIdentity, processGone } from "../../src/process/identity.ts";
import { processTable, psTable } from "../../src/process/table.ts";
import { tempFolder } from "../support/files.js";

function start(program, ...args) {
  const child = spawn(program, args, { detached: true });
  onTestFinished(() => child.kill("SIGKILL"));
  return child;
}

test("a process is running until it exits, and then gone", async () => {
  const child = start("sleep", "60");
  const identity = identify(child.pid);
  expect(observe(identity)).toBe("running");
  child.kill();
  await once(child, "exit");
  expect(observe(identity)).toBe("gone");
});

test.each([
  ["foreign-pid", true, { started: 1 }],
  ["previous-boot", true, { boot: "earlier" }],
  ["unknown", false, { boot: "other", machine: "other" }],
  ["unknown", false, { namespace: "other" }],
])("a live PID is %s (gone: %s) when its token differs by %o", (state, gone, difference) => {
  expect(observe({ ...ownIdentity(), ...difference })).toBe(state);
  expect(processGone(state)).toBe(gone);
});

test("a live PID that the table hides is unknown", () => {
  expect(observe(ownIdentity(), { get: () => undefined })).toBe("unknown");
});

test("a zombie is gone", async () => {
  const parent = start("sh", "-c", "sleep 60 & echo $!; exec sleep 60");
  const pid = Number(await once(parent.stdout, "data"));
  await vi.waitUntil(() => processTable().get(parent.pid).name === "sleep", 10_000);
  const identity = identify(pid);
  process.kill(pid, "SIGKILL");
  await vi.waitUntil(() => processTable().get(pid).isZombie, 10_000);
  expect(observe(identity)).toBe("gone");
});

test.each([
  ["the system's table", processTable],
  ["the table from ps", psTable],
])("%s reads a name with spaces and brackets", (_, table) => {
  const program = join(tempFolder(), "a) Z 1 (b");
  symlinkSync("/bin/sleep", program);
  const { pid } = start(program, "60");
  const entry = table().get(pid);
  expect(entry).toMatchObject({ pid, parent: process.pid, session: pid, isZombie: false });
  expect(entry.started).toBeGreaterThanOrEqual(table().get(process.pid).started);
  // Whether it is busy changes from one reading to the next while it loads.
  const { isBusy, ...lasting } = entry;
  expect(table().all()).toContainEqual(expect.objectContaining(lasting));
});
