import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

/** Starts a program. `done` gives its time, output, exit code and when it first printed `watchFor`. */
export function start([program, ...args], { env, watchFor, ...options } = {}) {
  const startedAt = performance.now();
  const child = spawn(program, args, {
    stdio: ["ignore", "pipe", "pipe"],
    env: { ...process.env, ...env },
    ...options,
  });
  const output = { stdout: "", stderr: "" };
  let printedAt;
  for (const name of ["stdout", "stderr"]) {
    child[name].setEncoding("utf8").on("data", (text) => {
      output[name] += text;
      if (watchFor?.test(output[name])) printedAt ??= Date.now();
    });
  }
  const done = once(child, "close").then(([code]) => {
    return { ms: performance.now() - startedAt, endedAt: Date.now(), printedAt, code, ...output };
  });
  return { child, done };
}

/** Runs a program to its end. One that fails has not done the work, so it throws unless `mayFail`. */
export async function run(command, { mayFail, ...options } = {}) {
  const sample = await start(command, options).done;
  if (sample.code === 0 || mayFail) return sample;
  const output = (sample.stdout + sample.stderr).slice(-2_000);
  throw new Error(`${command.join(" ")} exited with ${sample.code}:\n${output}`);
}

/** Like `run`, with peak memory and processor time from GNU time. */
export async function runMetered(command, options) {
  const sample = await run(["time", "-f", "\\n%M %U %S", ...command], options);
  const [kib, user, system] = sample.stderr.trim().split("\n").at(-1).split(" ").map(Number);
  return { ...sample, mib: kib / 1024, cpuMs: (user + system) * 1_000 };
}

export async function timed(work) {
  const startedAt = performance.now();
  await work();
  return { ms: performance.now() - startedAt };
}

/** The samples of each contender, by name. They take turns, so that a busy moment slows them alike. */
export async function inTurns(rounds, contenders, { warmUps = 0 } = {}) {
  const samples = Object.fromEntries(Object.keys(contenders).map((name) => [name, []]));
  for (let round = 0; round < warmUps + rounds; round++) {
    for (const [name, measure] of Object.entries(contenders)) {
      const sample = await measure(round);
      if (round >= warmUps) samples[name].push(sample);
    }
  }
  return samples;
}

export const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));

/** Writes files by their relative paths, data as JSON, and gives the folder. */
export function writeFiles(folder, files) {
  for (const [path, data] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), typeof data === "string" ? data : JSON.stringify(data, null, 1));
  }
  return folder;
}
