import "../../test/support/environment.js";
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout } from "node:timers/promises";
import { promisify } from "node:util";
import { CLI } from "../../test/support/cli.js";
import { condaProgram, npmProgram } from "../../test/support/tools.js";

const ROUNDS = 5;
const DELAY_SAMPLES = 9;
const MEMBER = ["sleep", `9000.${process.pid}`];
const VERBS = ["up", "status", "down"];
const TARGETS = {
  up: { pm2: 3, supervisord: 2 },
  status: { pm2: 2, supervisord: 2 },
  down: { pm2: 3, supervisord: 2 },
};

const execute = promisify(execFile);
const namesFor = (count) => Array.from({ length: count }, (_, index) => `m${index}`);

function project(parent, name, files) {
  const cwd = join(parent, name);
  mkdirSync(cwd);
  for (const [file, text] of Object.entries(files)) writeFileSync(join(cwd, file), text);
  const env = { ...process.env, XDG_STATE_HOME: join(parent, "state"), PM2_HOME: join(cwd, "home") };
  return { cwd, env, maxBuffer: 2 ** 26 };
}

function stackwright(parent, name, members) {
  const options = project(parent, name, { "stackwright.yaml": JSON.stringify({ members }, null, 2) });
  const command = (...args) => execute(process.execPath, [CLI, "local", ...args], options);
  const report = async () => JSON.parse((await command("status", "--json")).stdout);
  return { options, report, ...Object.fromEntries(VERBS.map((verb) => [verb, () => command(verb)])) };
}

function ours(parent, count) {
  const members = namesFor(count).map((name) => [name, { command: MEMBER, restart: "always" }]);
  return stackwright(parent, `ours-${count}`, Object.fromEntries(members));
}

async function pm2(parent, count) {
  const program = await npmProgram("pm2");
  const apps = namesFor(count).map((name) => ({
    name,
    script: MEMBER[0],
    args: MEMBER[1],
    interpreter: "none",
  }));
  const options = project(parent, `pm2-${count}`, { "apps.json": JSON.stringify({ apps }) });
  // Without this file, pm2 asks its maker's server for the latest version at its first start.
  mkdirSync(options.env.PM2_HOME);
  writeFileSync(join(options.env.PM2_HOME, "touch"), "0");
  Object.assign(options.env, { PM2_DISCRETE_MODE: "true", PM2_DISABLE_VERSION_CHECK: "true" });
  const command = (...args) => execute(process.execPath, [program, ...args], options);
  return {
    up: () => command("start", "apps.json"),
    status: () => command("status"),
    down: () => command("kill"),
  };
}

async function supervisord(parent, count) {
  const [daemon, control] = [await condaProgram("supervisord"), await condaProgram("supervisorctl")];
  const config = [
    "[supervisord]\nchildlogdir=%(here)s\n[unix_http_server]\nfile=%(here)s/s",
    "[supervisorctl]\nserverurl=unix://%(here)s/s",
    "[rpcinterface:supervisor]\nsupervisor.rpcinterface_factory=supervisor.rpcinterface:make_main_rpcinterface",
    ...namesFor(count).map((name) => `[program:${name}]\ncommand=${MEMBER.join(" ")}\nstartsecs=0`),
    // One group stops side by side, where separate programs stop one after another.
    `[group:all]\nprograms=${namesFor(count)}\n`,
  ];
  const options = project(parent, `supervisord-${count}`, { "supervisord.conf": config.join("\n") });
  const command = (program, ...args) =>
    execute(program, ["-c", join(options.cwd, "supervisord.conf"), ...args], options);
  return {
    up: () => command(daemon),
    status: () => command(control, "status"),
    down: () => command(control, "shutdown"),
  };
}

const isMember = (line) => line.endsWith(MEMBER.join(" "));
const commandLines = async () => (await execute("ps", ["-A", "-ww", "-o", "args="])).stdout.split("\n");

/** Until the command has ended and exactly `count` processes match, since a peer may return before that. */
async function timeUntil(count, matches, command) {
  const startedAt = performance.now();
  await command();
  for (; performance.now() - startedAt < 120_000; await setTimeout(10)) {
    const elapsedMs = performance.now() - startedAt;
    const lines = await commandLines();
    if (lines.filter(matches).length === count) return elapsedMs;
  }
  throw new Error(`There were never ${count} members.`);
}

/** The tools take turns in each round, so that a busy moment slows them alike. */
async function lifecycles(parent, tools) {
  const times = tools.map(() => ({ up: [], status: [], down: [] }));
  for (let round = 0; round < ROUNDS; round++) {
    for (const [index, { count, tool }] of tools.entries()) {
      try {
        for (const verb of ["up", "status"]) {
          times[index][verb].push(await timeUntil(count, isMember, tool[verb]));
          await setTimeout(200);
        }
      } finally {
        // A stack is down when its supervisor has gone too.
        times[index].down.push(
          await timeUntil(0, (line) => isMember(line) || line.includes(parent), tool.down),
        );
      }
    }
  }
  return times;
}

async function againstPeers(parent, count) {
  const tools = [ours(parent, count), await pm2(parent, count), await supervisord(parent, count)];
  const [own, byPm2, bySupervisord] = await lifecycles(
    parent,
    tools.map((tool) => ({ count, tool })),
  );
  return VERBS.map((verb) => ({
    work: `local ${verb}, ${count} members`,
    ours: own[verb],
    peers: { pm2: byPm2[verb], supervisord: bySupervisord[verb] },
    target: TARGETS[verb],
  }));
}

async function atTenTimesTheSize(folder) {
  const parent = mkdtempSync(join(folder, "scale-"));
  const [small, large] = await lifecycles(
    parent,
    [50, 500].map((count) => ({ count, tool: ours(parent, count) })),
  );
  return VERBS.map((verb) => ({
    work: `local ${verb}, 500 members`,
    ours: large[verb],
    peers: { "10 x 50 members": small[verb].map((ms) => 10 * ms) },
    target: { "10 x 50 members": 1 },
  }));
}

/** Each member is killed once, so no backoff applies. It notes the time as its first act. */
async function crashToRestart(parent) {
  const member = (name) => [
    name,
    { command: `date +%s%3N > ${name}; exec ${MEMBER.join(" ")}`, restart: "always" },
  ];
  const stack = stackwright(parent, "crash", Object.fromEntries(namesFor(DELAY_SAMPLES).map(member)));
  const [delays, memory] = [[], []];
  try {
    await stack.up();
    await setTimeout(500);
    const { members, keeper } = await stack.report();
    for (const { name, pid } of members) {
      const restartedAt = () => Number(readFileSync(join(stack.options.cwd, name), "utf8"));
      const killedAt = Date.now();
      process.kill(pid, "SIGKILL");
      while (restartedAt() < killedAt) await setTimeout(100);
      delays.push(restartedAt() - killedAt);
      memory.push(Number((await execute("ps", ["-o", "rss=", "-p", keeper.pid])).stdout) / 1024);
    }
  } finally {
    await stack.down();
  }
  return [
    { work: "member crash to restart", ours: delays, peers: {}, target: 100 },
    { work: "keeper memory", unit: "MiB", ours: memory, peers: {}, target: 50 },
  ];
}

async function followDelay(parent) {
  const stack = stackwright(parent, "follow", {
    clock: { command: "while sleep 0.13; do date +%s%3N; done" },
  });
  const delays = [];
  await stack.up();
  const follower = spawn(process.execPath, [CLI, "local", "logs", "-f", "--tail", "0"], stack.options);
  try {
    for await (const line of createInterface(follower.stdout)) {
      if (delays.push(Date.now() - Number(line.split("|")[1])) === DELAY_SAMPLES) break;
    }
  } finally {
    follower.kill();
    await Promise.all([once(follower, "exit"), stack.down()]);
  }
  return [{ work: "logs -f delay", ours: delays, peers: {}, target: 100 }];
}

/** A `target` is how many times faster than each peer, or else an upper bound. Units are ms unless a row says. */
export default async function run() {
  const parent = mkdtempSync(join(tmpdir(), "bench-"));
  try {
    return [
      ...(await againstPeers(parent, 4)),
      ...(await againstPeers(parent, 50)),
      ...(await atTenTimesTheSize(parent)),
      ...(await crashToRestart(parent)),
      ...(await followDelay(parent)),
    ];
  } finally {
    rmSync(parent, { recursive: true, force: true });
  }
}
