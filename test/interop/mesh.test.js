import { execFile } from "node:child_process";
import { once } from "node:events";
import { cpSync } from "node:fs";
import { connect } from "node:net";
import { basename, join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { freePort, kill, newStack, until } from "../local/stack.js";
import { CLI } from "../support/cli.js";
import { tempFolder } from "../support/files.js";
import { debianProgram } from "../support/tools.js";

const MEMBERS = {
  open: ["broker", "manager"],
  auth: ["broker", "delivery", "manager"],
  user: ["broker", "auth", "delivery", "manager"],
};

beforeAll(async () => {
  await debianProgram("nats-server");
  process.env.STACKWRIGHT_CLI = CLI;
});

/** A fresh clone of the example, for a user who has run nothing yet. */
function newMesh() {
  const stack = newStack(() => ({}), { folder: "mesh" });
  const isSource = (path) => !["node_modules", "data", "run", ".stackwright"].includes(basename(path));
  cpSync("examples/mesh", stack.root, { recursive: true, filter: isSource });
  const env = { ...process.env };
  const mesh = (...args) =>
    new Promise((resolve) => {
      execFile(process.execPath, ["mesh.js", ...args], { cwd: stack.root, env }, (error, stdout, stderr) =>
        resolve({ code: error?.code ?? 0, text: (stdout + stderr).trim() }),
      );
    });
  const succeeding =
    (command) =>
    async (...args) => {
      const ended = await command(...args);
      expect(ended, JSON.stringify(ended)).toMatchObject({ code: 0 });
      return ended;
    };
  const heard = (name) =>
    [...stack.read(`.stackwright/${name}.log`).matchAll(/alice: "(.*)"/g)].map(([, text]) => text);
  return { stack, env, tryMesh: mesh, mesh: succeeding(mesh), local: succeeding(stack.cli), heard };
}

const freePorts = async () => ["--set", `port=${await freePort()}`, "--set", `authPort=${await freePort()}`];

/** What the broker answers to a client that shows no credentials. */
async function greetAnonymously(port) {
  const socket = connect(port, "127.0.0.1").setEncoding("utf8");
  await once(socket, "data");
  socket.write('CONNECT {"verbose":false}\r\nPING\r\n');
  const [answer] = await once(socket, "data");
  socket.destroy();
  return answer;
}

test.each(Object.keys(MEMBERS))(
  "in mode %s, an offline agent gets the posts from before a backup and none from after it",
  async (mode) => {
    const { stack, env, mesh, tryMesh, local, heard } = newMesh();
    const file = join(tempFolder(), "mesh.tar");
    await local("up", "--mode", mode, ...(await freePorts()));
    const { members, inputs } = await stack.status();
    expect(members.map(({ name, state }) => [name, state])).toEqual(
      MEMBERS[mode].map((name) => [name, "running"]),
    );
    expect(await greetAnonymously(inputs.port)).toMatch(
      mode === "open" ? /^PONG/ : /Authorization Violation/,
    );
    if (mode === "user") {
      expect(await tryMesh("list")).toMatchObject({
        code: 1,
        text: expect.stringContaining("not in the ledger"),
      });
      env.MESH_TOKEN = (await mesh("grant", "alice")).text;
      expect(await tryMesh("post", "bob", "general", "forged")).toMatchObject({
        code: 1,
        text: expect.stringContaining("Permissions Violation"),
      });
    }

    await mesh("spawn", "bob");
    await mesh("spawn", "carol");
    await mesh("post", "alice", "general", "hello");
    await until(() => heard("bob").length === 1);
    await mesh("stop", "bob");
    await mesh("post", "alice", "general", "earlier");
    await until(() => heard("carol").length === 2);
    expect((await stack.cli("down", "--json")).result.code).toBe("STACK_HAS_DEPENDANTS");

    const { events, result } = await local("down", "--preserve-state", "--json");
    const stopped = events.filter(({ type }) => type === "member-stopped").map(({ member }) => member);
    expect([stopped, result.forced]).toEqual([["carol", ...MEMBERS[mode].toReversed()], []]);
    expect(stack.read(".stackwright/manager.log")).toContain("the manager has stopped");
    await local("backup", "create", file);
    await local("resume");
    await mesh("post", "alice", "general", "later");
    await until(() => heard("carol").includes("later"));

    await local("down", "--preserve-state");
    await local("backup", "restore", file);
    await local("resume");
    await mesh("spawn", "bob");
    await mesh("post", "alice", "general", "last");
    await until(() => heard("bob").includes("last") && heard("carol").includes("last"));
    expect(heard("bob")).toEqual(["hello", "earlier", "last"]);
    expect((await mesh("list")).text).toBe("bob general online\ncarol general online");
    await local("down", "--with-agents");

    const clone = newMesh();
    clone.env.MESH_TOKEN = env.MESH_TOKEN;
    await clone.local("backup", "restore", file);
    await clone.local("up");
    expect(await clone.stack.status()).toMatchObject({ mode, inputs });
    await clone.mesh("spawn", "bob");
    await clone.mesh("post", "alice", "general", "elsewhere");
    await until(() => clone.heard("bob").includes("elsewhere"));
    expect(clone.heard("bob")).toEqual(["earlier", "elsewhere"]);
  },
);

test("asking for an agent with no live manager refuses and names up", async () => {
  const { stack, mesh, tryMesh, local } = newMesh();
  const refusal = (what) => ({
    code: 3,
    text: `${what} is not running. Start it with:\n  stackwright local up`,
  });
  expect(await tryMesh("spawn", "bob")).toEqual(refusal("The mesh"));
  await local("up", ...(await freePorts()));
  await kill((await stack.status()).keeper.pid);
  await kill((await stack.member("manager")).pid, (await stack.member("delivery")).pid);
  expect(await tryMesh("spawn", "bob")).toEqual(refusal("The manager"));

  // This waits out the lease that delivery left behind.
  await local("up");
  await mesh("spawn", "bob");
  expect((await stack.cli("up", "--set", "store=other", "--json")).result.code).toBe("INPUT_PINNED");
  await local("down", "--with-agents");
  expect(await tryMesh("spawn", "bob")).toEqual(refusal("The mesh"));
});

test("a missing nats-server is a message that says how to install it", async () => {
  const { stack } = newMesh();
  const { code, stderr } = await stack.start(["up", ...(await freePorts())], {
    NATS_SERVER: "no-such-server",
  }).done;
  expect([code, stderr]).toEqual([1, expect.stringContaining("apt-get install nats-server")]);
});
