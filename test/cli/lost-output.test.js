import { spawnSync } from "node:child_process";
import { closeSync, existsSync, openSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { CLI, startCli } from "../support/cli.js";

function runOnFullDisk(args) {
  const full = openSync("/dev/full", "w");
  try {
    return spawnSync(process.execPath, [CLI, ...args], { stdio: ["ignore", full, "pipe"], encoding: "utf8" });
  } finally {
    closeSync(full);
  }
}

describe.skipIf(!existsSync("/dev/full"))("output to a full disk", () => {
  test.each(["--help", "deploy --help", "local status --help"])("fails %s, and says why", (line) => {
    const { status, stderr } = runOnFullDisk(line.split(" "));
    expect(stderr).toMatch(/ENOSPC.*OUTPUT_LOST/s);
    expect(status).toBe(1);
  });

  test("keeps the exit code of a command that had its own trouble", () => {
    const { status, stderr } = runOnFullDisk(["deploy", "--json", "--no-such-flag"]);
    expect(stderr).toContain("OUTPUT_LOST");
    expect(status).toBe(2);
  });
});

test("a reader that leaves early is no failure", async () => {
  const { child, done } = startCli(["deploy", "--help"]);
  child.stdout.destroy();
  expect(await done).toMatchObject({ code: 0, stderr: "" });
});
