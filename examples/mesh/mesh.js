// The mesh's command line. It exits with 1 if a request fails, and with 3 if there is nobody to ask.
import { existsSync } from "node:fs";
import { here } from "./files.js";

const USAGE = `Usage: node mesh.js COMMAND
  spawn AGENT [CHANNEL]     start an agent, in #general unless another is named
  stop AGENT                stop it; posts wait for its return
  list                      show the agents
  post SENDER CHANNEL TEXT  send a message
  grant USER                print a token for MESH_TOKEN, which the user mode asks for`;

function refuse(what) {
  console.error(`${what} is not running. Start it with:\n  stackwright local up`);
  process.exit(3);
}

// Until the first start there are no clients to import.
if (!existsSync(here("run/settings.json"))) refuse("The mesh");
const { jetstream } = await import("@nats-io/jetstream");
const { checkName, join, settings } = await import("./bus.js");
const { grant, MANAGER, newIdentity, personRights, signedIdentity } = await import("./keys.js");

/** In the user mode a person holds no signing key, only a token that the auth service knows. */
async function exchange(publicKey) {
  const response = await fetch(`http://127.0.0.1:${settings.authPort}/jwt/${publicKey}`, {
    method: "POST",
    headers: { authorization: `Bearer ${process.env.MESH_TOKEN}` },
  }).catch(() => refuse("The auth service"));
  const { jwt, name, error } = await response.json();
  if (error) throw new Error(`${error} Set MESH_TOKEN to what \`node mesh.js grant USER\` prints.`);
  return { jwt, name };
}

async function asPerson(name) {
  if (settings.mode !== "user") return join(name, () => signedIdentity(name, personRights(name)));
  const { jwt: granted, seed } = await newIdentity(exchange);
  return join(granted.name, () => ({ jwt: granted.jwt, seed }));
}

async function using(connecting, work) {
  const connection = await connecting.catch((error) =>
    error.name === "ConnectionError" ? refuse("The mesh") : Promise.reject(error),
  );
  return work(connection).finally(() => connection.close());
}

const ask = (verb, request, connecting = asPerson("operator")) =>
  using(connecting, async (connection) => {
    const reply = await connection
      .request(`manager.${verb}`, JSON.stringify(request), { timeout: 60_000 })
      .catch((error) => (error.isNoResponders?.() ? refuse("The manager") : Promise.reject(error)));
    const { text, error } = reply.json();
    if (error) throw new Error(error);
    return text;
  });

const commands = {
  spawn: (name, channel) => ask("spawn", { name, channel }),
  stop: (name) => ask("stop", { name }),
  list: () => ask("list", {}),
  grant: (name) => grant(checkName(name)),
  post(sender, channel, ...words) {
    const subject = `post.${checkName(sender)}.${checkName(channel)}`;
    return using(asPerson(sender), async (connection) => {
      const { seq } = await jetstream(connection).publish(subject, words.join(" "));
      return `stored as post ${seq}`;
    });
  },
  /** The manager's stop command in stackwright.yaml. Exiting with 0 is its receipt. */
  "stop-manager": () =>
    ask(
      "shutdown",
      { instance: process.env.STACKWRIGHT_INSTANCE },
      join("stopper", () => signedIdentity("stopper", MANAGER)),
    ),
};

const [verb, ...args] = process.argv.slice(2);
try {
  if (!Object.hasOwn(commands, verb)) throw new Error(USAGE);
  console.log(await commands[verb](...args));
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
}
