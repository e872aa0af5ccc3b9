import { randomBytes } from "node:crypto";
import { appendFileSync, mkdirSync, mkdtempSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { inTurns, run, runMetered, timed, writeFiles } from "../support/measure.js";
import { row } from "../support/table.js";

export const title = "Backups";

const ROUNDS = 3;
const MIB = 2 ** 20;
const PEER = "`tar` and `sha256sum`";
const STACK = { name: "bench", members: { db: { command: "true", oneShot: true, data: ["data"] } } };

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

/** The peer hashes each file, as our manifest does. Unlike us, it does not wait for the disk. */
const LINES = {
  create: {
    ours: '"$STACKWRIGHT" local backup create ours.tar',
    [PEER]: "tar -cf peer.tar data; find data -type f -exec sha256sum {} + > peer.sums",
  },
  restore: {
    ours: 'cd "$(mktemp -d clone-XXXXXX)"; cp ../stackwright.yaml .; XDG_STATE_HOME="$PWD/state" "$STACKWRIGHT" local backup restore ../ours.tar',
    [PEER]: 'cd "$(mktemp -d clone-XXXXXX)"; tar -xf ../peer.tar; sha256sum --check --quiet ../peer.sums',
  },
};

async function rowsFor({ stackwright, library, folder }, label, fill) {
  const cwd = writeFiles(mkdtempSync(join(folder, "project-")), { "stackwright.yaml": STACK });
  mkdirSync(join(cwd, "data"));
  fill(join(cwd, "data"));

  async function shell(line) {
    await run(["sync", "-f", cwd]);
    return runMetered(["sh", "-ec", line], {
      cwd,
      env: { STACKWRIGHT: stackwright, XDG_STATE_HOME: join(cwd, "state") },
    });
  }
  await shell('"$STACKWRIGHT" local up; "$STACKWRIGHT" local down --preserve-state');

  const rows = [];
  for (const [verb, lines] of Object.entries(LINES)) {
    // Small files stay to the end: ext4 is slow to create files among inodes that were just freed.
    const after = (archive, measure) => async () => {
      await shell(verb === "create" ? `rm -f ${archive}` : "rm -f clone-*/data/part-*");
      return measure();
    };
    const samples = await inTurns(ROUNDS, {
      ours: after("ours.tar", () => shell(lines.ours)),
      [PEER]: after("peer.tar", () => shell(lines[PEER])),
    });
    const work = `\`local backup ${verb}\`, ${label}`;
    rows.push(
      row(work, samples, { against: PEER, within: 1.5 }),
      row(`${work}: peak memory`, samples, { field: "mib", atMost: 150 }),
    );
  }
  const verify = () => timed(() => library.localBackupVerify({ cwd, file: "ours.tar" }));
  rows.push(row(`Verify, ${label}, library`, await inTurns(1, { ours: verify })));
  await shell("rm -f ./*.tar clone-*/data/part-*");
  return rows;
}

export default async function backup(bench) {
  const rows = [];
  for (const [label, fill] of Object.entries(DATA)) rows.push(...(await rowsFor(bench, label, fill)));
  return rows;
}
