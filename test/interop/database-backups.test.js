import { execFileSync } from "node:child_process";
import { chmodSync, chownSync, mkdirSync, realpathSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { freePort, newStack } from "../local/stack.js";
import { tempFolder } from "../support/files.js";
import { debianProgram } from "../support/tools.js";

const NOBODY = 65_534;
const output = (program, ...args) => execFileSync(program, args, { encoding: "utf8" }).trim();

/** `create` makes a project on a machine that has run nothing. `add` and `list` reach its database. */
async function expectRoundTrip({ create, prepare = () => {}, add, list }) {
  const file = join(tempFolder(), "backup.tar");
  async function local(stack, ...args) {
    const { result } = await stack.cli(...args, "--json");
    expect(result, JSON.stringify(result)).toMatchObject({ outcome: "succeeded" });
    return result;
  }
  const stack = create();
  await local(stack, "up");
  prepare();
  add("earlier");
  expect(await local(stack, "backup", "create", file)).toMatchObject({ stack: "running", forced: [] });
  add("later");
  expect(list()).toBe("earlier\nlater");

  await local(stack, "down", "--preserve-state");
  await local(stack, "backup", "restore", file);
  await local(stack, "resume");
  expect(list()).toBe("earlier");
  await local(stack, "backup", "discard");
  await local(stack, "down");

  const clone = create();
  await local(clone, "backup", "restore", file);
  await local(clone, "up");
  add("elsewhere");
  expect(list()).toBe("earlier\nelsewhere");
}

test("PostgreSQL has the rows from before a backup and none from after it", async () => {
  const bin = dirname(realpathSync(await debianProgram("pg_ctl", "postgresql")));
  const port = await freePort();
  // PostgreSQL will not run as root. So that run also proves that a restore keeps each file's owner.
  const isRoot = process.getuid() === 0;
  const as = isRoot ? `setpriv --reuid ${NOBODY} --regid ${NOBODY} --clear-groups` : "";
  const members = {
    init: {
      command: `[ -f data/pg/PG_VERSION ] || ${as} ${bin}/initdb -N -U shop -A trust data/pg`,
      oneShot: true,
    },
    db: {
      command: `exec ${as} ${bin}/postgres -D data/pg -h 127.0.0.1 -p ${port} -k ''`,
      dependsOn: ["init"],
      address: port,
      ready: { log: "ready to accept connections" },
      stop: { signal: "SIGINT", timeout: "2m" },
      data: ["data/pg"],
    },
  };
  const sql = (text) =>
    output(`${bin}/psql`, "-XAt", `postgres://shop@127.0.0.1:${port}/postgres`, "-c", text);
  await expectRoundTrip({
    create() {
      const stack = newStack(() => ({ env: { LC_ALL: "C" }, members }));
      mkdirSync(join(stack.root, "data"));
      chmodSync(dirname(stack.root), 0o755);
      if (isRoot) chownSync(join(stack.root, "data"), NOBODY, NOBODY);
      return stack;
    },
    prepare: () => sql("create table notes (id serial, note text)"),
    add: (note) => sql(`insert into notes (note) values ('${note}')`),
    list: () => sql("select note from notes order by id"),
  });
});

test("Redis has the keys from before a backup and none from after it", async () => {
  const server = await debianProgram("redis-server");
  const client = await debianProgram("redis-cli", "redis-tools");
  const port = String(await freePort());
  const db = {
    command: `mkdir -p data/db && exec ${server} --bind 127.0.0.1 --port ${port} --dir data/db --appendonly yes`,
    address: port,
    ready: { log: "Ready to accept connections" },
    data: ["data/db"],
  };
  await expectRoundTrip({
    create: () => newStack(() => ({ members: { db } })),
    add: (note) => output(client, "-p", port, "rpush", "notes", note),
    list: () => output(client, "-p", port, "lrange", "notes", "0", "-1"),
  });
});
