import "../../test/support/environment.js";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { ECS } from "@aws-sdk/client-ecs";
import { deploy } from "../../dist/index.js";
import { startSimulator } from "../../dist/testing.js";
import { BAD, GOOD, serviceTemplate } from "../../test/ecs/service-template.js";
import { startCli } from "../../test/support/cli.js";
import { fastClock } from "../../test/support/clock.js";

/** Spread over the quick first polls and the slower later ones. */
const START_SECONDS = [0.1, 2, 6.3, 6.8, 7.3];
const HOUR_MS = 3_600_000;
const SPEED = 400;

const crashing = (behaviour) => ({ images: { [BAD]: { exitCode: 1, logs: ["no database"], ...behaviour } } });
const ship = (image, options) =>
  deploy({ stackName: "shop", templateBody: JSON.stringify(serviceTemplate(image)), ...options });

/** From the moment that the first task stops, by ECS's own account, until the CLI has printed why. */
async function causeOnScreenMs(startSeconds, templateFile) {
  const simulator = await startSimulator({ scenario: crashing({ startSeconds }) });
  const { services } = await ship(GOOD, { endpointUrl: simulator.url });
  const cli = startCli([
    "deploy",
    "--stack-name",
    "shop",
    "--template-file",
    templateFile,
    "--endpoint-url",
    simulator.url,
  ]);
  try {
    await cli.printed(/crashed with exit code 1.*no database/s);
    const printedAt = Date.now();
    const ecs = new ECS({ endpoint: simulator.url });
    const cluster = services[0].serviceArn.split("/")[1];
    const { taskArns } = await ecs.listTasks({ cluster, desiredStatus: "STOPPED" });
    const { tasks } = await ecs.describeTasks({ cluster, tasks: taskArns });
    return printedAt - Math.min(...tasks.map(({ stoppingAt }) => stoppingAt));
  } finally {
    cli.child.kill();
    await cli.done;
    await simulator.close();
  }
}

/** Runs in a process of its own, so that the heap holds nothing of the simulator's. */
async function followCrashLoop(endpointUrl) {
  const clock = fastClock(SPEED);
  const leaving = new AbortController();
  let stopped = 0;
  const onEvent = ({ type }) => (stopped += type === "ecs-task-stopped" ? 1 : 0);
  const deploying = ship(BAD, { endpointUrl, clock, onEvent, signal: leaving.signal }).catch(() => {});
  const heapMb = [];
  for (let hour = 0; hour < 3; hour++) {
    await clock.sleep(HOUR_MS * 0.98);
    globalThis.gc();
    heapMb.push(process.memoryUsage().heapUsed / 2 ** 20);
  }
  leaving.abort();
  await deploying;
  process.send({ heapMb, stopped });
  process.disconnect();
}

async function threeHours() {
  const simulator = await startSimulator({
    scenario: crashing({ startSeconds: 10 }),
    clock: fastClock(SPEED),
  });
  try {
    await ship(GOOD, { endpointUrl: simulator.url });
    const args = ["--expose-gc", fileURLToPath(import.meta.url), simulator.url];
    const child = spawn(process.execPath, args, { stdio: ["ignore", "inherit", "inherit", "ipc"] });
    const [[report]] = await Promise.all([once(child, "message"), once(child, "exit")]);
    const calls = simulator.requests.filter(({ service }) => service === "ecs" || service === "logs");
    const callsPerPoll = (hour) => {
      const inHour = calls.filter(
        ({ time }) => Math.floor((Date.parse(calls.at(-1).time) - Date.parse(time)) / HOUR_MS) === 3 - hour,
      );
      return inHour.length / inHour.filter(({ action }) => action === "DescribeServices").length;
    };
    return { ...report, callsPerPoll: [callsPerPoll(1), callsPerPoll(3)] };
  } finally {
    await simulator.close();
  }
}

export default async function run() {
  const folder = mkdtempSync(join(tmpdir(), "stackwright-bench-"));
  const templateFile = join(folder, "template.json");
  writeFileSync(templateFile, JSON.stringify(serviceTemplate(BAD)));
  const delays = [];
  try {
    for (const seconds of START_SECONDS) delays.push(await causeOnScreenMs(seconds, templateFile));
  } finally {
    rmSync(folder, { recursive: true });
  }
  const { heapMb, stopped, callsPerPoll } = await threeHours();
  const loop = `three-hour crash loop (${stopped} stopped tasks)`;
  return [
    { work: "first stopped task to its cause and log on screen", ours: delays, target: 3_000 },
    {
      work: `${loop}: heap growth from hour 1 to hour 3`,
      ours: [heapMb[2] - heapMb[0]],
      unit: "MB",
      target: 2,
    },
    { work: `${loop}: calls a poll in hour 1`, ours: [callsPerPoll[0]], unit: "calls", target: 6 },
    { work: `${loop}: calls a poll in hour 3`, ours: [callsPerPoll[1]], unit: "calls", target: 6 },
  ];
}

if (process.send && process.argv[1] === fileURLToPath(import.meta.url))
  await followCrashLoop(process.argv[2]);
