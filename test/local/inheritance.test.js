import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, expect, test, vi } from "vitest";
import { writeFiles } from "../support/files.js";
import { newDataStack } from "./backup-rig.js";
import { errorOf, kill, until } from "./stack.js";

const SECRET = "correct horse";
const onLinux = test.runIf(process.platform === "linux");

afterEach(() => vi.unstubAllEnvs());

/** Later commands run as if from a shell that has only these of the tests' variables. */
function useShell(variables = {}) {
  for (const name of ["SHOP_TOKEN", "WORD", "TMUX_PANE"]) vi.stubEnv(name, variables[name]);
}

const saying = (words, sleepCommand) => ({
  command: `echo "<${words}>"; exec ${sleepCommand}`,
  ready: { log: ">" },
  restart: "always",
  data: ["data"],
});
const newSayers = () =>
  newDataStack((sleep) => ({ members: { a: saying("$WORD", sleep("a")), b: saying("$WORD", sleep("b")) } }), {
    files: { "data/rows": "1" },
  });
const said = (stack, name) => stack.read(`.stackwright/${name}.log`).match(/(?<=<).*(?=>)/g);

async function crash(stack, name) {
  const { length } = said(stack, name);
  await kill((await stack.member(name)).pid);
  await until(() => said(stack, name).length > length);
}

test("a secret stays masked once its shell and its env file have gone, and is written nowhere", async () => {
  const encoded = '$(printf %s "$SHOP_TOKEN" | base64)';
  const stack = newDataStack(
    (sleep) => ({ members: { a: saying(`x$SHOP_TOKEN $DB_PASS ${encoded}`, sleep("a")) } }),
    {
      files: { ".env": "DB_PASS=swördfish" },
    },
  );
  useShell({ SHOP_TOKEN: SECRET });
  await stack.up();
  useShell();
  writeFiles(stack.root, { ".env": "DB_PASS=another" });
  expect(await stack.logs()).toEqual(["<x**** **** ****>"]);
  await stack.down();
  await stack.release();
  expect(await stack.logs()).toEqual(["<x**** **** ****>"]);
  expect(readFileSync(join(stack.user, "stackwright/spaces/shop/fingerprints"), "utf8")).toMatch(
    /^[\da-f\s]+$/,
  );
});

test("a failure's report masks a secret from the shell that launched the member", async () => {
  const stack = newDataStack((sleep) => ({
    members: { a: { ...saying("$SHOP_TOKEN", sleep("a")), ready: { log: "never", timeout: "50ms" } } },
  }));
  useShell({ SHOP_TOKEN: SECRET });
  await errorOf(stack.up());
  await until(() => said(stack, "a"));
  useShell();
  expect((await errorOf(stack.up())).evidence).toEqual(["a | <****>"]);
});

onLinux("a backup from another shell gives members, agents and restarts the variables they had", async () => {
  const stack = newSayers();
  useShell({ WORD: "one" });
  await stack.up();
  await stack.agent("importer");
  useShell();
  await stack.create();
  await crash(stack, "a");
  expect([said(stack, "a"), said(stack, "b")]).toEqual([
    ["one", "one", "one"],
    ["one", "one"],
  ]);
  expect(readFileSync(`/proc/${stack.pidsOf("importer")[0]}/environ`, "utf8")).toContain("WORD=one\0");
});

onLinux(
  "after a restart from another shell, each member comes back from a crash as it last ran",
  async () => {
    const stack = newSayers();
    useShell({ WORD: "one" });
    await stack.up();
    useShell({ WORD: "two" });
    await stack.restart("a");
    await crash(stack, "a");
    await crash(stack, "b");
    expect([said(stack, "a"), said(stack, "b")]).toEqual([
      ["one", "two", "two"],
      ["one", "one"],
    ]);
  },
);

test("resume names the variables that this shell lacks, and starts nothing until they are set or dropped", async () => {
  const stack = newSayers();
  useShell({ WORD: "one", TMUX_PANE: "%1" });
  await stack.up();
  useShell();
  await stack.preserve();
  expect(stack.notices()).toEqual(["VARIABLES_MISSING"]);
  const refusal = { outcome: "refused", code: "VARIABLES_MISSING", evidence: ["a, b: WORD"] };
  expect(await errorOf(stack.resume())).toMatchObject(refusal);
  expect(stack.sleepers()).toEqual([]);
  useShell({ WORD: "one" });
  await stack.resume();
  await stack.preserve();
  useShell();
  expect((await stack.cli("resume", "--drop-variables")).code).toBe(0);
  expect(said(stack, "a")).toEqual(["one", "one", ""]);
});
