import "../../test/support/environment.js";
import { execFile } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { CloudFormation } from "@aws-sdk/client-cloudformation";
import { startSimulator } from "../../dist/testing.js";
import { assemblyFiles, queue } from "../../test/cdk/assembly.js";
import { CLI } from "../../test/support/cli.js";
import { startFaultProxy } from "../../test/support/fault-proxy.js";
import { condaProgram, debianProgram, npmProgram } from "../../test/support/tools.js";

const LATENCY_MS = 50;
const LIFELIKE = { changeSetSeconds: 2, resourceSeconds: 3 };

/** `source` is what both sides deploy: the AWS CLI takes only templates, and the CDK CLI only assemblies. */
const CASES = [
  { work: "no-op deploy of a template", source: "template", resources: 3, isNoOp: true, target: 2 },
  { work: "no-op deploy of an assembly", source: "assembly", resources: 3, isNoOp: true, target: 4 },
  { work: "small update of an assembly, with instant service", source: "assembly", resources: 3, target: 4 },
  { work: "small update of a template", source: "template", resources: 3, scenario: LIFELIKE, target: 5 },
  { work: "small update of an assembly", source: "assembly", resources: 3, scenario: LIFELIKE, target: 5 },
  {
    work: "200-resource update of a template",
    source: "template",
    resources: 200,
    scenario: LIFELIKE,
    target: 5,
  },
  {
    work: "200-resource update of an assembly",
    source: "assembly",
    resources: 200,
    scenario: LIFELIKE,
    target: 5,
  },
  {
    work: "20 stacks at 10 calls a second",
    source: "assembly",
    resources: 3,
    stacks: 20,
    scenario: LIFELIKE,
    ratePerSecond: 10,
    target: 2,
  },
];

/** Writes one version of a tool's own stacks, and gives the arguments that deploy them. */
function writeSource(folder, { source, resources, stacks = 1 }, tool, version) {
  const Resources = Object.fromEntries(
    Array.from({ length: resources }, (_, index) => [`Queue${index}`, queue(30 + version)]),
  );
  const names = Array.from({ length: stacks }, (_, index) => `${tool}${index}`);
  const files =
    source === "template"
      ? { "template.json": { Resources } }
      : assemblyFiles(Object.fromEntries(names.map((name) => [name, { Resources }])));
  for (const [path, data] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, tool, path)), { recursive: true });
    writeFileSync(join(folder, tool, path), JSON.stringify(data, null, 1));
  }
  return source === "template"
    ? ["deploy", "--template-file", join(folder, tool, "template.json"), "--stack-name", names[0]]
    : [
        "deploy",
        "--app",
        join(folder, tool),
        "--all",
        "--concurrency",
        `${stacks}`,
        "--require-approval",
        "never",
      ];
}

/** How long CloudFormation itself took over the slowest stack's last change set and update. */
async function serviceMs(endpoint, tool, { stacks = 1, scenario }) {
  const cloudFormation = new CloudFormation({ endpoint });
  const durations = [];
  for (let index = 0; index < stacks; index++) {
    const StackName = `${tool}${index}`;
    const { Stacks } = await cloudFormation.describeStacks({ StackName });
    const { StackEvents } = await cloudFormation.describeStackEvents({ StackName });
    durations.push(StackEvents[0].Timestamp - Stacks[0].LastUpdatedTime);
  }
  return Math.max(...durations) + scenario.changeSetSeconds * 1_000;
}

async function measure(spec, folder, rounds) {
  const time = await debianProgram("time");
  const peer = spec.source === "template" ? "aws-cli" : "cdk";
  const commands = {
    ours: [process.execPath, CLI],
    [peer]:
      peer === "cdk"
        ? [process.execPath, await npmProgram("cdk"), "--no-notices"]
        : [await condaProgram("aws"), "cloudformation"],
  };
  const simulator = await startSimulator();
  const proxy = await startFaultProxy(simulator.url, {
    latencyMs: LATENCY_MS,
    ratePerSecond: spec.ratePerSecond,
  });
  const launch = (command, { url }) =>
    promisify(execFile)(time, ["-f", "%M", "-o", join(folder, "peak"), ...command], {
      cwd: folder,
      env: { ...process.env, HOME: folder, AWS_ENDPOINT_URL: url },
      maxBuffer: 2 ** 26,
    });
  const samples = { ours: [], [peer]: [] };
  try {
    for (const tool of Object.keys(commands))
      await launch([...commands.ours, ...writeSource(folder, spec, tool, 0)], simulator);
    // A no-op fills each tool's caches, such as the CDK's of account ids.
    for (const [tool, command] of Object.entries(commands))
      await launch([...command, ...writeSource(folder, { ...spec, stacks: 1 }, tool, 0)], simulator);
    simulator.setScenario(spec.scenario ?? {});
    for (let round = 1; round <= rounds; round++) {
      for (const [tool, command] of Object.entries(commands)) {
        const args = writeSource(folder, spec, tool, spec.isNoOp ? 0 : round);
        const [startedAt, callsBefore] = [performance.now(), proxy.requests.length];
        const hasFailed = await launch([...command, ...args], proxy).then(
          () => false,
          () => true,
        );
        const wallMs = performance.now() - startedAt;
        if (hasFailed && tool === "ours") throw new Error(`Our deploy failed in: ${spec.work}`);
        samples[tool].push({
          hasFailed,
          ms: wallMs - (spec.scenario && !hasFailed ? await serviceMs(simulator.url, tool, spec) : 0),
          calls: proxy.requests.length - callsBefore,
          mib: Number(readFileSync(join(folder, "peak"), "utf8").trim().split("\n").at(-1)) / 1024,
        });
      }
    }
  } finally {
    await proxy.close();
    await simulator.close();
  }
  return rowsOf(spec, peer, samples);
}

function rowsOf({ work, target, scenario, isNoOp, stacks }, peer, samples) {
  const figures = (tool, field) =>
    samples[tool].filter(({ hasFailed }) => !hasFailed).map((sample) => sample[field]);
  const row = (what, field, rest) => ({
    work: what,
    ours: figures("ours", field),
    peers: { [peer]: figures(peer, field) },
    ...rest,
  });
  const peerFailures = samples[peer].filter(({ hasFailed }) => hasFailed).length;
  return [
    row(scenario ? `${work}: time on top of CloudFormation's` : work, "ms", { target, peerFailures }),
    row(`${work}: API calls`, "calls", { unit: "calls", target: isNoOp ? 1 : undefined }),
    row(`${work}: peak memory`, "mib", { unit: "MiB", target: peer === "cdk" && !stacks ? 3 : undefined }),
  ];
}

/** A `target` is how many times less than the peer. A peer's failed runs are counted, and left out of its figures. */
export default async function run({ rounds = 3, only = /./ } = {}) {
  const rows = [];
  for (const spec of CASES.filter(({ work }) => only.test(work))) {
    const folder = mkdtempSync(join(tmpdir(), "bench-"));
    try {
      rows.push(...(await measure(spec, folder, rounds)));
    } finally {
      rmSync(folder, { recursive: true, force: true });
    }
  }
  return rows;
}
