// An agent: it says that it is present, and prints each post that reaches it.
import { jetstream } from "@nats-io/jetstream";
import { isOpen, join, PRESENCE_MS, readUntil, stopSignal } from "./bus.js";
import { savedIdentity } from "./keys.js";

const [name] = process.argv.slice(2);
const signal = stopSignal();
const connection = await join(name, () => savedIdentity(`agent.${name}`));
const inbox = await jetstream(connection).consumers.get(isOpen ? "CHANNELS" : "INBOXES", name);

const announce = () => connection.publish(`$KV.presence.${name}`, String(process.pid));
announce();
setInterval(announce, PRESENCE_MS / 3).unref();

await readUntil(signal, inbox, (message) => {
  const [, sender, channel] = message.subject.split(".");
  const post = isOpen ? { from: sender, channel, text: message.string() } : message.json();
  console.log(`#${post.channel} ${post.from}: ${JSON.stringify(post.text)}`);
});
await connection.close();
