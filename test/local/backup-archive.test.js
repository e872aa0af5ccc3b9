import { execFileSync } from "node:child_process";
import { hash } from "node:crypto";
import {
  existsSync,
  readdirSync,
  readFileSync,
  realpathSync,
  symlinkSync,
  unlinkSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import fc from "fast-check";
import { Header } from "tar/header";
import { expect, test } from "vitest";
import { requireContained } from "../../src/local/backup/containment.ts";
import { localBackupVerify } from "../../src/local/backup/verify.ts";
import { tempFile, tempFolder } from "../support/files.js";
import { newDataStack, snapshot } from "./backup-rig.js";
import { errorOf } from "./stack.js";

const TAR_TYPES = {
  file: "File",
  folder: "Directory",
  symlink: "SymbolicLink",
  hardlink: "Link",
  fifo: "FIFO",
};
const DATA = [{ path: "db", name: "root/db" }];
const folder = (path) => ({ path, type: "folder", mode: 0o755 });
const link = (path, target, type = "symlink") => ({ path, type, mode: 0o777, target });
const file = (path, text = "x") => ({
  path,
  type: "file",
  mode: 0o644,
  size: text.length,
  sha256: hash("sha256", text),
  text,
});
const TOP = folder("root/db");

/** An archive as another program might write it, with a manifest that lists `listed` and has a true checksum. */
function archive(stored, { listed = stored, ...facts } = {}) {
  const manifest = JSON.stringify({
    ...{
      kind: "stackwright-backup",
      formatVersion: 1,
      space: "shop",
      createdAt: "",
      data: DATA,
      entries: listed,
    },
    ...{ inputs: [], withheldInputs: [], members: [], envFiles: [], ...facts },
  });
  const checksum = `${hash("sha256", manifest)}  manifest.json\n`;
  const blocks = [...stored, file("manifest.json", manifest), file("manifest.sha256", checksum)].map(
    ({ path, type, mode, target, text = "" }) => {
      const block = Buffer.alloc(512 + Math.ceil(text.length / 512) * 512);
      new Header({ path, type: TAR_TYPES[type], mode, linkpath: target, size: text.length }).encode(block);
      block.write(text, 512);
      return block;
    },
  );
  return Buffer.concat([...blocks, Buffer.alloc(1024)]);
}

const newShop = (options) =>
  newDataStack((sleep) => ({ members: { db: { command: sleep("db"), data: ["db"] } } }), options);
const ROWS = file("root/db/rows");

test("a well-formed archive by another program is restored", async () => {
  const stack = newShop({
    file: tempFile("b.tar", archive([TOP, ROWS, link("root/db/latest", "../db/rows")])),
  });
  await stack.restore();
  expect(stack.read("db/latest")).toBe("x");
});

test.each([
  ["a path with ..", "PATH_ESCAPES", archive([TOP, file("root/db/../../evil")])],
  ["an absolute path", "PATH_ESCAPES", archive([TOP, file("/evil")])],
  ["a path beside the data", "PATH_ESCAPES", archive([TOP, file("root/stackwright.yaml")])],
  ["an absolute link", "PATH_ESCAPES", archive([TOP, link("root/db/l", "/")])],
  ["a link that climbs out", "PATH_ESCAPES", archive([TOP, link("root/db/l", "../../root/db")])],
  [
    "a link that climbs out of another",
    "PATH_ESCAPES",
    archive([TOP, link("root/db/a", "."), link("root/db/b", "a/..")]),
  ],
  ["a file below a link", "PATH_ESCAPES", archive([TOP, link("root/db/l", "."), file("root/db/l/evil")])],
  ["a data folder that is a link", "PATH_ESCAPES", archive([link("root/db", "db")])],
  ["a hard link to a stranger", "PATH_ESCAPES", archive([TOP, link("root/db/l", "../outside", "hardlink")])],
  ["an entry listed twice", "PATH_ESCAPES", archive([TOP, ROWS], { listed: [TOP, ROWS, ROWS] })],
  [
    "a data folder that the stack lacks",
    "BACKUP_DATA_DIFFERS",
    archive([TOP], { data: [{ path: "../x", name: "root/db" }] }),
  ],
  ["an entry stored twice", "BACKUP_DAMAGED", archive([TOP, ROWS, ROWS], { listed: [TOP, ROWS] })],
  ["an unlisted entry", "BACKUP_DAMAGED", archive([TOP, ROWS], { listed: [TOP] })],
  ["a missing entry", "BACKUP_DAMAGED", archive([TOP], { listed: [TOP, ROWS] })],
  ["other content", "BACKUP_DAMAGED", archive([TOP, file("root/db/rows", "y")], { listed: [TOP, ROWS] })],
  ["another mode", "BACKUP_DAMAGED", archive([TOP, { ...ROWS, mode: 0o4755 }], { listed: [TOP, ROWS] })],
  [
    "a link with content",
    "BACKUP_DAMAGED",
    archive([TOP, { ...link("root/db/l", "."), text: "x".repeat(1e5) }], { listed: [TOP] }),
  ],
  [
    "another owner",
    "BACKUP_DAMAGED",
    archive([TOP, ROWS], { listed: [TOP, { ...ROWS, owner: "3000000:7" }] }),
  ],
  ["a FIFO", "BACKUP_DAMAGED", archive([TOP, { path: "root/db/f", type: "fifo" }], { listed: [TOP] })],
  ["a manifest of another shape", "BACKUP_DAMAGED", archive([TOP], { inputs: "none" })],
  ["entries after its end", "BACKUP_DAMAGED", Buffer.concat([archive([TOP]), archive([ROWS])])],
  ["nothing in it", "BACKUP_DAMAGED", Buffer.alloc(0)],
  ["a newer format", "BACKUP_TOO_NEW", archive([TOP], { formatVersion: 2, entries: "changed" })],
])("an archive with %s is refused before any effect", async (_, code, bytes) => {
  const stack = newShop({ file: tempFile("b.tar", bytes), files: { "db/rows": "own" } });
  const before = snapshot(stack.at("db"));
  expect(await errorOf(stack.restore())).toMatchObject({ outcome: "refused", code });
  expect(snapshot(stack.at("db"))).toEqual(before);
  expect(readdirSync(dirname(stack.root), { recursive: true }).sort()).toEqual(
    ["", "/.stackwright", "/db", "/db/rows", "/stackwright.yaml"].map((path) => `shop${path}`),
  );
});

async function realBackup() {
  const stack = newShop({ files: { "db/rows": "old", [`db/${"é".repeat(70)}`]: "x".repeat(600) } });
  await stack.up();
  await stack.down();
  await stack.create();
  return stack;
}

test("a changed byte or a cut anywhere in a backup is found", async () => {
  const whole = readFileSync((await realBackup()).file);
  const file = join(tempFolder(), "b.tar");
  const damage = fc.asyncProperty(fc.noBias(fc.nat(whole.length - 1)), fc.boolean(), async (at, isCut) => {
    writeFileSync(
      file,
      isCut ? whole.subarray(0, at) : whole.map((byte, index) => (index === at ? byte ^ 1 : byte)),
    );
    expect((await errorOf(localBackupVerify({ file }))).outcome).toBe("refused");
  });
  await fc.assert(damage, { seed: 1, numRuns: 300 });
});

test.each(["gnu", "pax"])(
  "a backup that tar has unpacked and packed again as %s is still whole",
  async (format) => {
    const stack = await realBackup();
    const unpacked = tempFolder();
    execFileSync("tar", ["-xpf", stack.file, "-C", unpacked]);
    execFileSync("tar", ["-cf", stack.file, `--format=${format}`, "-C", unpacked, "."]);
    expect((await stack.restore()).files).toBe(2);
  },
);

test("links that the rule lets through stay inside the data when the system follows them", () => {
  const target = fc.array(fc.constantFrom("..", ".", "db", "d", "a", "b"), { minLength: 1, maxLength: 4 });
  const base = tempFolder({ "root/db/d/file": "" });
  let followed = 0;
  const property = fc.property(target, target, (a, b) => {
    const links = [link("root/db/a", a.join("/")), link("root/db/d/b", b.join("/"))];
    try {
      requireContained(DATA, [TOP, folder("root/db/d"), ...links], "It");
    } catch {
      return;
    }
    for (const { path, target } of links) symlinkSync(target, join(base, path));
    for (const path of links.map((each) => join(base, each.path)).filter(existsSync)) {
      followed++;
      expect(`${realpathSync.native(path)}/`).toContain(`${base}/root/db/`);
    }
    for (const { path } of links) unlinkSync(join(base, path));
  });
  fc.assert(property, { seed: 1, numRuns: 1_000 });
  expect(followed).toBeGreaterThan(50);
});
