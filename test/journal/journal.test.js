import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { fileStore } from "../../src/journal/file-store.ts";
import { openJournal } from "../../src/journal/journal.ts";
import { tempFolder } from "../support/files.js";
import { storeContract } from "./store-contract.js";

const FORMAT = {
  kind: "counter",
  schemaVersion: 2,
  parse(fields) {
    if (typeof fields.count !== "number") throw new Error("count is not a number");
    return fields;
  },
};
const journalIn = (folder) => openJournal(fileStore(folder), "deep/j.json", FORMAT);

test("a journal is written privately, read back and removed, leaving nothing else", async () => {
  const folder = tempFolder();
  const journal = journalIn(folder);
  expect(await journal.read()).toBeUndefined();
  const written = await journal.write(await journal.write(undefined, { count: 1 }), { count: 2 });
  expect(await journal.read()).toEqual(written);
  expect(statSync(journal.location).mode & 0o777).toBe(0o600);
  expect(statSync(join(folder, "deep")).mode & 0o777).toBe(0o700);
  await journal.remove(written);
  expect(readdirSync(join(folder, "deep"))).toEqual([]);
});

storeContract(() => fileStore(tempFolder()));

test("what could not be read back is never written", async () => {
  const journal = journalIn(tempFolder());
  await expect(journal.write(undefined, { count: "x" })).rejects.toThrow("count is not a number");
  expect(await journal.read()).toBeUndefined();
});

test.each([
  ["", "JOURNAL_DAMAGED"],
  ['{"kind":"counter","schemaVer', "JOURNAL_DAMAGED"],
  ["null", "JOURNAL_DAMAGED"],
  ['{"kind":"other","schemaVersion":2,"count":1}', "JOURNAL_DAMAGED"],
  ['{"kind":"counter","count":1}', "JOURNAL_DAMAGED"],
  ['{"kind":"counter","schemaVersion":2,"count":"1"}', "JOURNAL_DAMAGED"],
  ['{"kind":"counter","schemaVersion":3}', "JOURNAL_TOO_NEW"],
])("the journal %j is refused as %s and kept", async (text, code) => {
  const journal = journalIn(tempFolder({ "deep/j.json": text }));
  await expect(journal.read()).rejects.toMatchObject({ code, outcome: "refused" });
  expect(readFileSync(journal.location, "utf8")).toBe(text);
});
