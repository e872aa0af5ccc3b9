import { cpSync, mkdtempSync, readFileSync, realpathSync } from "node:fs";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout } from "node:timers/promises";
import { inTurns, run, start, times, writeFiles } from "../support/measure.js";
import { figureRow, row } from "../support/table.js";

export const title = "Local stacks";

const ROUNDS = 5;
const DELAY_SAMPLES = 9;
const MEMBER = ["sleep", `9000.${process.pid}`];
const TIMES_LESS = {
  up: { pm2: 3, supervisord: 2 },
  status: { pm2: 2, supervisord: 2 },
  down: { pm2: 3, supervisord: 2 },
};
const VERBS = Object.keys(TIMES_LESS);

const namesFor = (count) => times(count, (index) => `m${index}`);
const project = ({ folder }, files) => writeFiles(mkdtempSync(join(folder, "project-")), files);

function stackwright(bench, members) {
  const cwd = project(bench, { "stackwright.yaml": { members } });
  const command = (...args) => run([bench.stackwright, "local", ...args], { cwd });
  return { cwd, ...Object.fromEntries(VERBS.map((verb) => [verb, (...flags) => command(verb, ...flags)])) };
}

function ours(bench, count) {
  const members = namesFor(count).map((name) => [name, { command: MEMBER, restart: "always" }]);
  return stackwright(bench, Object.fromEntries(members));
}

function pm2(bench, count) {
  const [script, args] = MEMBER;
  const apps = namesFor(count).map((name) => ({ name, script, args, interpreter: "none" }));
  // Without the second file, pm2 asks its maker's server for the latest version at its first start.
  const cwd = project(bench, { "apps.json": { apps }, "home/touch": "0" });
  const env = { PM2_HOME: join(cwd, "home"), PM2_DISCRETE_MODE: "true", PM2_DISABLE_VERSION_CHECK: "true" };
  const command = (...words) => run([bench.pm2, ...words], { cwd, env });
  return {
    up: () => command("start", "apps.json"),
    status: () => command("status"),
    down: () => command("kill"),
  };
}

function supervisord(bench, count) {
  const config = [
    "[supervisord]\nchildlogdir=%(here)s\n[unix_http_server]\nfile=%(here)s/s",
    "[supervisorctl]\nserverurl=unix://%(here)s/s",
    "[rpcinterface:supervisor]\nsupervisor.rpcinterface_factory=supervisor.rpcinterface:make_main_rpcinterface",
    ...namesFor(count).map((name) => `[program:${name}]\ncommand=${MEMBER.join(" ")}\nstartsecs=0`),
    // One group stops side by side, where separate programs stop one after another.
    `[group:all]\nprograms=${namesFor(count)}\n`,
  ];
  const cwd = project(bench, { "supervisord.conf": config.join("\n") });
  const command = (program, ...args) => run([program, "-c", join(cwd, "supervisord.conf"), ...args], { cwd });
  return {
    up: () => command(bench.supervisord),
    status: () => command(bench.supervisorctl, "status"),
    down: () => command(bench.supervisorctl, "shutdown"),
  };
}

const isMember = (line) => line.endsWith(MEMBER.join(" "));
const commandLines = async () => (await run(["ps", "-A", "-ww", "-o", "args="])).stdout.split("\n");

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

/** A contender whose sample is the time of each verb. */
function lifecycle(bench, makeTool, count) {
  const tool = makeTool(bench, count);
  return async () => {
    const sample = {};
    try {
      for (const verb of ["up", "status"]) {
        sample[verb] = await timeUntil(count, isMember, tool[verb]);
        await setTimeout(200);
      }
    } finally {
      // A stack is down when its supervisor has gone too.
      sample.down = await timeUntil(0, (line) => isMember(line) || line.includes(bench.folder), tool.down);
    }
    return sample;
  };
}

async function againstPeers(bench, count) {
  const samples = await inTurns(ROUNDS, {
    ours: lifecycle(bench, ours, count),
    pm2: lifecycle(bench, pm2, count),
    supervisord: lifecycle(bench, supervisord, count),
  });
  return VERBS.flatMap((field) =>
    Object.entries(TIMES_LESS[field]).map(([against, less]) =>
      row(`\`local ${field}\`, ${count} members`, samples, { field, unit: "ms", against, less }),
    ),
  );
}

/** The package holds bytecode for the Node release that built it. Any other compiles the script at each start. */
async function onAnotherNode(bench) {
  const installed = dirname(dirname(realpathSync(bench.stackwright)));
  const copy = join(bench.folder, "package");
  cpSync(installed, copy, { recursive: true, filter: (path) => !path.endsWith(".bin") });
  const samples = await inTurns(ROUNDS, {
    ours: lifecycle({ ...bench, stackwright: join(copy, "dist/bin.cjs") }, ours, 4),
    supervisord: lifecycle(bench, supervisord, 4),
  });
  const options = { unit: "ms", against: "supervisord", less: 2 };
  return VERBS.map((field) =>
    row(`\`local ${field}\`, 4 members, without bytecode`, samples, { field, ...options }),
  );
}

async function atTenTimesTheSize(bench) {
  const against = "50 members";
  const samples = await inTurns(3, {
    ours: lifecycle(bench, ours, 500),
    [against]: lifecycle(bench, ours, 50),
  });
  return VERBS.map((field) =>
    row(`\`local ${field}\`, 500 members`, samples, { field, unit: "ms", against, within: 10 }),
  );
}

/** Each member is killed once, so no backoff applies. It notes the time as its first act. */
async function crashToRestart(bench) {
  const member = (name) => [
    name,
    { command: `date +%s%3N > ${name}; exec ${MEMBER.join(" ")}`, restart: "always" },
  ];
  const stack = stackwright(bench, Object.fromEntries(namesFor(DELAY_SAMPLES).map(member)));
  const [delays, memory] = [[], []];
  try {
    await stack.up();
    await setTimeout(500);
    const { members, keeper } = JSON.parse((await stack.status("--json")).stdout);
    for (const { name, pid } of members) {
      const restartedAt = () => Number(readFileSync(join(stack.cwd, name), "utf8"));
      const killedAt = Date.now();
      process.kill(pid, "SIGKILL");
      while (restartedAt() < killedAt) await setTimeout(100);
      delays.push(restartedAt() - killedAt);
      memory.push(Number((await run(["ps", "-o", "rss=", "-p", keeper.pid])).stdout) / 1024);
    }
  } finally {
    await stack.down();
  }
  return [
    figureRow("Member crash to restart", delays, "ms", { atMost: 100 }),
    figureRow("Memory of the process that restarts members", memory, "MiB", { atMost: 50 }),
  ];
}

async function followDelay(bench) {
  const stack = stackwright(bench, { clock: { command: "while sleep 0.13; do date +%s%3N; done" } });
  const delays = [];
  await stack.up();
  const { child, done } = start([bench.stackwright, "local", "logs", "-f", "--tail", "0"], {
    cwd: stack.cwd,
  });
  try {
    for await (const line of createInterface(child.stdout)) {
      if (delays.push(Date.now() - Number(line.split("|")[1])) === DELAY_SAMPLES) break;
    }
  } finally {
    child.kill();
    await Promise.all([done, stack.down()]);
  }
  return [figureRow("`local logs -f` delay", delays, "ms", { atMost: 100 })];
}

export default async function local(bench) {
  return [
    ...(await againstPeers(bench, 4)),
    ...(await againstPeers(bench, 50)),
    ...(await onAnotherNode(bench)),
    ...(await atTenTimesTheSize(bench)),
    ...(await crashToRestart(bench)),
    ...(await followDelay(bench)),
  ];
}
