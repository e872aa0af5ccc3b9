// What the mesh's programs share: how to connect, and the streams and buckets on the broker.
import { AckPolicy, jetstreamManager } from "@nats-io/jetstream";
import { Kvm } from "@nats-io/kv";
import { connect, jwtAuthenticator } from "@nats-io/transport-node";
import { readJson } from "./files.js";

export const LEASE_MS = 5_000;
export const PRESENCE_MS = 10_000;

/** Undefined until the stack's first `up`. */
export const settings = readJson("run/settings.json");
export const isOpen = settings?.mode === "open";

/** A name becomes part of subjects and of file names. */
export function checkName(name) {
  if (typeof name === "string" && /^[a-z\d][\w-]{0,31}$/i.test(name)) return name;
  throw new Error(`A name is up to 32 letters, digits, dashes and underscores, and ${name} is not.`);
}

/** `identify` gives the identity to connect with. The open mode has none. */
export async function join(name, identify) {
  const identity = isOpen ? undefined : await identify();
  return connect({
    servers: settings.server,
    name,
    inboxPrefix: `_INBOX_${name}`,
    authenticator: identity && jwtAuthenticator(identity.jwt, Buffer.from(identity.seed)),
    maxReconnectAttempts: -1,
  });
}

/** Creates what is missing. A post goes to `post.SENDER.CHANNEL`, and its copies to `inbox.AGENT`. */
export async function openStore(connection) {
  const admin = await jetstreamManager(connection);
  await admin.streams.add({ name: "CHANNELS", subjects: ["post.*.*"] });
  await admin.streams.add({ name: "INBOXES", subjects: ["inbox.*"] });
  const buckets = new Kvm(connection);
  return {
    agents: await buckets.create("agents"),
    presence: await buckets.create("presence", { ttl: PRESENCE_MS }),
    leases: await buckets.create("leases", { ttl: LEASE_MS }),
    /** A durable reader, whose place in the stream outlasts its process. */
    addReader: (stream, name, options) =>
      admin.consumers.add(stream, {
        durable_name: name,
        ack_policy: AckPolicy.Explicit,
        ack_wait: 5e9,
        ...options,
      }),
  };
}

export async function listAgents({ agents }) {
  const names = [];
  for await (const name of await agents.keys()) names.push(name);
  return Promise.all(names.map(async (name) => ({ name, ...(await agents.get(name)).json() })));
}

/** Aborted by SIGTERM or SIGINT. */
export function stopSignal() {
  const stopping = new AbortController();
  for (const name of ["SIGTERM", "SIGINT"]) process.on(name, () => stopping.abort());
  return stopping.signal;
}

/** Hands over each message, and acknowledges it only afterwards. It ends, between two messages, on `signal`. */
export async function readUntil(signal, consumer, handle) {
  const messages = await consumer.consume();
  if (signal.aborted) messages.stop();
  signal.addEventListener("abort", () => messages.stop());
  for await (const message of messages) {
    await handle(message);
    await message.ackAck();
  }
}
