import "../../test/support/environment.js";
import { execFile } from "node:child_process";
import { randomBytes } from "node:crypto";
import { appendFileSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { CLI } from "../../test/support/cli.js";

const ROUNDS = 3;
const MIB = 2 ** 20;
const PEER = "tar + sha256sum";
const WITHIN_ONE_AND_A_HALF = { [PEER]: 1 / 1.5 };
const REPORT_PEAK = `data:text/javascript,process.on("exit",()=>console.error(process.resourceUsage().maxRSS))`;

const DATA = {
  "1 GB"(folder) {
    for (let chunk = 0; chunk < 64; chunk++)
      appendFileSync(join(folder, `part-${chunk % 4}`), randomBytes(16 * MIB));
  },
  "50,000 files"(folder) {
    for (let index = 0; index < 50_000; index++) {
      const parent = join(folder, `shard-${Math.floor(index / 250)}`);
      if (index % 250 === 0) mkdirSync(parent);
      writeFileSync(join(parent, `record-${index}.bin`), randomBytes(100 + ((index * 7_919) % 4_000)));
    }
  },
};

const execute = promisify(execFile);

/** Runs a shell line once nothing is waiting to be written. CPU time comes from the shell's own `times`. */
async function measure(options, line) {
  await execute("sync", ["-f", options.cwd]);
  const startedAt = performance.now();
  const { stdout, stderr } = await execute("sh", ["-ec", `(${line}) >/dev/null; times`], options);
  const ms = performance.now() - startedAt;
  const cpuMs = [...stdout.matchAll(/(\d+)m([\d.]+)s/g)].reduce(
    (sum, [, m, s]) => sum + (60 * m + Number(s)) * 1000,
    0,
  );
  return { ms, cpuMs, peakMib: Number(stderr) / 1024 };
}

/** The peer hashes each file, as the manifest does. Unlike us, it does not wait for the disk. */
const LINES = {
  create: {
    ours: 'sw backup create "$PWD/ours.tar"',
    peer: "tar -cf peer.tar data; find data -type f -exec sha256sum {} + > peer.sums",
  },
  restore: {
    ours: 'cd "$(mktemp -d clone-XXXXXX)"; cp ../stackwright.yaml .; XDG_STATE_HOME="$PWD/state" sw backup restore ../ours.tar',
    peer: 'cd "$(mktemp -d clone-XXXXXX)"; tar -xf ../peer.tar; sha256sum --check --quiet ../peer.sums',
  },
};

async function rowsFor(parent, label, fill) {
  const cwd = mkdtempSync(join(parent, "project-"));
  const env = {
    ...process.env,
    XDG_STATE_HOME: join(cwd, "state"),
    NODE: process.execPath,
    CLI,
    REPORT_PEAK,
  };
  const shell = (line) =>
    measure({ cwd, env }, `sw() { "$NODE" --import "$REPORT_PEAK" "$CLI" local "$@"; }; ${line}`);
  mkdirSync(join(cwd, "data"));
  fill(join(cwd, "data"));
  const stack = { name: "bench", members: { db: { command: "true", oneShot: true, data: ["data"] } } };
  writeFileSync(join(cwd, "stackwright.yaml"), JSON.stringify(stack));
  await shell("sw up; sw down --preserve-state");

  const samples = { create: { ours: [], peer: [] }, restore: { ours: [], peer: [] } };
  for (let round = 0; round < ROUNDS; round++) {
    for (const [verb, lines] of Object.entries(LINES)) {
      // They take turns to go first, so that a busy moment or a cold cache slows them alike.
      for (const tool of round % 2 ? ["peer", "ours"] : ["ours", "peer"])
        samples[verb][tool].push(await shell(lines[tool]));
    }
    // Small files stay to the end: ext4 is slow to create files among inodes that were just freed.
    await shell("rm ours.tar peer.tar; rm -f clone-*/data/part-*");
  }
  return Object.entries(samples).flatMap(([verb, { ours, peer }]) => {
    const work = `backup ${verb}, ${label}`;
    const compared = (key) => ({
      ours: ours.map((each) => each[key]),
      peers: { [PEER]: peer.map((each) => each[key]) },
    });
    return [
      { work, ...compared("ms"), target: WITHIN_ONE_AND_A_HALF },
      { work: `${work}, CPU time`, ...compared("cpuMs"), target: WITHIN_ONE_AND_A_HALF },
      {
        work: `${work}, peak memory`,
        unit: "MiB",
        ours: ours.map(({ peakMib }) => peakMib),
        peers: {},
        target: 150,
      },
    ];
  });
}

export default async function run() {
  const parent = mkdtempSync(join(tmpdir(), "bench-"));
  try {
    const rows = [];
    for (const [label, fill] of Object.entries(DATA)) rows.push(...(await rowsFor(parent, label, fill)));
    return rows;
  } finally {
    rmSync(parent, { recursive: true, force: true });
  }
}
