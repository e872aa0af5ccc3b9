// Starts and stops agents on request. They are stackwright agents, so each is journaled before it runs, outlives
// the manager, and comes back with `resume`.
import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { promisify } from "node:util";
import { DeliverPolicy } from "@nats-io/jetstream";
import { checkName, isOpen, join, listAgents, openStore } from "./bus.js";
import { here } from "./files.js";
import { agentRights, MANAGER, saveIdentity, signedIdentity } from "./keys.js";

const script = process.env.STACKWRIGHT_CLI ?? here("../../dist/bin.cjs");
const [program, ...first] = existsSync(script) ? [process.execPath, script] : ["stackwright"];

async function agentCommand(verb, ...args) {
  const running = promisify(execFile)(program, [...first, "local", "agent", verb, "--json", ...args]);
  const { stdout } = await running.catch((error) => (error.stdout ? error : Promise.reject(error)));
  const result = JSON.parse(stdout.trim().split("\n").at(-1));
  if (result.code) throw new Error(result.message);
  return result;
}

const connection = await join("manager", () => signedIdentity("manager", MANAGER));
const store = await openStore(connection);
const requests = connection.subscribe("manager.*");

async function enrol(name, channel) {
  // With no delivery service, an agent reads its channel itself.
  const [stream, filter] = isOpen ? ["CHANNELS", `post.*.${channel}`] : ["INBOXES", `inbox.${name}`];
  await store.addReader(stream, name, { filter_subject: filter, deliver_policy: DeliverPolicy.New });
  if (!isOpen) await saveIdentity(`agent.${name}`, agentRights(name));
  await store.agents.put(name, JSON.stringify({ channel }));
}

const handlers = {
  async spawn({ name, channel }) {
    const known = (await store.agents.get(checkName(name)))?.json();
    if (!known) await enrol(name, checkName(channel ?? "general"));
    else if (channel && channel !== known.channel) throw new Error(`${name} is in ${known.channel}.`);
    const { pid } = await agentCommand("start", name, "--", "node", "agent.js", name);
    return `${name} runs as PID ${pid}`;
  },
  async stop({ name }) {
    await agentCommand("stop", checkName(name));
    await store.presence.delete(name);
    return `${name} has stopped`;
  },
  async list() {
    const lines = (await listAgents(store)).map(async ({ name, channel }) => {
      const isOnline = (await store.presence.get(name))?.operation === "PUT";
      return `${name} ${channel} ${isOnline ? "online" : "offline"}`;
    });
    return (await Promise.all(lines)).join("\n");
  },
  /** Requests are served one at a time, so this answer is a receipt that nothing is half done. */
  shutdown({ instance }) {
    if (instance !== process.env.STACKWRIGHT_INSTANCE) throw new Error("That is another manager's instance.");
    requests.unsubscribe();
    return "the manager has stopped";
  },
};

async function answer(request) {
  const verb = request.subject.split(".")[1];
  if (!Object.hasOwn(handlers, verb)) throw new Error(`The manager cannot ${verb}.`);
  return { text: await handlers[verb](request.json()) };
}

await connection.flush();
console.log("managing");
for await (const request of requests) {
  request.respond(JSON.stringify(await answer(request).catch((error) => ({ error: error.message }))));
}
await connection.drain();
