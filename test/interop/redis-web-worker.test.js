import { cpSync } from "node:fs";
import { expect, test } from "vitest";
import { freePort, isAlive, kill, newStack, until } from "../local/stack.js";
import { debianProgram } from "../support/tools.js";

test("the Redis example carries jobs across a worker's crash and a down", async () => {
  await debianProgram("redis-server");
  const stack = newStack(() => ({}));
  cpSync("examples/redis-web-worker", stack.root, {
    recursive: true,
    filter: (path) => !/(data|\.stackwright)$/.test(path),
  });
  const [redisPort, webPort] = [await freePort(), await freePort()];
  const url = `http://127.0.0.1:${webPort}/`;
  const done = async () => (await (await fetch(url)).json()).done;

  expect((await stack.cli("up", "--set", `redisPort=${redisPort}`, "--set", `webPort=${webPort}`)).code).toBe(
    0,
  );
  await fetch(url, { method: "POST", body: "one" });
  await until(async () => (await done()).length === 1);

  await kill((await stack.member("worker")).pid);
  await until(async () => (await stack.member("worker")).restarts === 1);
  await fetch(url, { method: "POST", body: "two" });
  await until(async () => (await done()).length === 2);

  const pids = (await stack.status()).members.flatMap(({ pid }) => pid ?? []);
  expect((await stack.cli("down", "--json")).result).toMatchObject({ outcome: "succeeded", forced: [] });
  expect(pids.map(isAlive)).toEqual([false, false, false]);
  expect((await stack.cli("up")).code).toBe(0);
  expect(await done()).toEqual(["ONE", "TWO"]);
});

test("a Redis that daemonises and overwrites its environment is still stopped", async () => {
  const [program, port] = [await debianProgram("redis-server"), await freePort()];
  const command = `${program} --bind 127.0.0.1 --port ${port} --daemonize yes --pidfile redis.pid`;
  const stack = newStack(() => ({ members: { redis: { command, oneShot: true } } }));
  await stack.up();
  const pid = Number(await until(() => stack.read("redis.pid")));
  expect(isAlive(pid)).toBe(true);
  await stack.down();
  expect(isAlive(pid)).toBe(false);
});
