// Runs every `sh` block of the docs, a page at a time and in order, as a reader with a shell would.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { PAGES, withoutComment } from "../docs/pages.js";
import { STAGES } from "../docs/stages.js";
import { until } from "../local/stack.js";
import { CLI } from "../support/cli.js";
import { tempFolder } from "../support/files.js";

const scripts = PAGES.map(({ path, blocks }) => [
  path,
  blocks
    .filter(({ language }) => language === "sh")
    .flatMap(({ lines }) => lines.map(withoutComment).filter(Boolean)),
]).filter(([, lines]) => lines.length > 0);

test.each(scripts)("the commands of %s do what it says", async (path, lines) => {
  expect(Object.keys(STAGES), "test/docs/stages.js must say what this page assumes").toContain(path);
  const { cwd, env, programs = [], words = {}, steps = [] } = await STAGES[path]();
  const shell = newShell(cwd, env, programs);
  for (const shown of lines) {
    const step = steps.length > 0 && shown.includes(steps[0].at) ? steps.shift() : {};
    await step.before?.();
    const line = `${shown} ${step.consent ?? ""}`.replace(/\b[A-Z\d]+\b/g, (word) => words[word] ?? word);
    if (/^(export|set) /.test(line)) {
      shell.settings.push(line);
      continue;
    }
    const command = shell.start(line);
    if (step.keepsRunning) await until(() => command.hasEnded || step.prints.test(command.output));
    else await command.ended;
    const story = `${line}\n${command.output}`;
    expect(command.exit, story).toBe(step.keepsRunning ? undefined : (step.exit ?? 0));
    if (step.prints) expect(command.output, story).toMatch(step.prints);
  }
  expect(
    steps.map(({ at }) => at),
    "steps that match no line of the page",
  ).toEqual([]);
});

/** Each line gets a bash of its own, which first repeats the `export` and `set` lines so far. */
function newShell(cwd, variables, programs) {
  const bin = tempFolder({ stackwright: `#!/bin/sh\nexec "${process.execPath}" "${CLI}" "$@"\n` });
  chmodSync(join(bin, "stackwright"), 0o755);
  const PATH = [bin, dirname(process.execPath), ...programs.map(dirname), process.env.PATH].join(delimiter);
  const settings = [];
  function start(line) {
    const child = spawn("bash", ["-c", [...settings, line].join("\n")], {
      cwd,
      env: { ...process.env, ...variables, PATH },
      stdio: ["ignore", "pipe", "pipe"],
      detached: true,
    });
    const command = { output: "", hasEnded: false };
    for (const stream of [child.stdout, child.stderr]) stream.on("data", (text) => (command.output += text));
    command.ended = once(child, "close").then(([exit]) => Object.assign(command, { exit, hasEnded: true }));
    onTestFinished(() => {
      if (!command.hasEnded) process.kill(-child.pid, "SIGINT");
      return command.ended;
    });
    return command;
  }
  return { settings, start };
}
