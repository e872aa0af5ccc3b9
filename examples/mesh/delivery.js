// Copies each post to the inbox of every agent in its channel. A lease keeps it to one copier for the mesh.
import { setTimeout } from "node:timers/promises";
import { jetstream } from "@nats-io/jetstream";
import { join, LEASE_MS, listAgents, openStore, readUntil, stopSignal } from "./bus.js";
import { savedIdentity } from "./keys.js";

// Before the lease is taken, so that no signal can leave it behind.
const signal = stopSignal();
const connection = await join("delivery", () => savedIdentity("service.delivery"));
const store = await openStore(connection);
const streams = jetstream(connection);

/** The lease of a holder that crashed lingers until it expires. */
async function takeLease() {
  for (; !signal.aborted; await setTimeout(250)) {
    const revision = await store.leases.create("delivery", String(process.pid)).catch(() => undefined);
    if (revision) return revision;
  }
}

/** A renewal that fails ends the process, since another may be delivering by then. */
async function holdLease(first) {
  let revision = first;
  while (await setTimeout(LEASE_MS / 4, true, { signal }).catch(() => false)) {
    revision = await store.leases.update("delivery", String(process.pid), revision);
  }
  return revision;
}

async function deliver(message) {
  const [, from, channel] = message.subject.split(".");
  const copy = JSON.stringify({ from, channel, text: message.string() });
  for (const agent of await listAgents(store)) {
    // With this id the broker drops the second copy, if a crash makes the post come round again.
    const msgID = `${message.seq}.${agent.name}`;
    if (agent.channel === channel) await streams.publish(`inbox.${agent.name}`, copy, { msgID });
  }
}

const lease = await takeLease();
if (lease) {
  await store.addReader("CHANNELS", "delivery-service", { max_ack_pending: 1 });
  const posts = await streams.consumers.get("CHANNELS", "delivery-service");
  console.log("delivering");
  const [previousSeq] = await Promise.all([holdLease(lease), readUntil(signal, posts, deliver)]);
  await store.leases.delete("delivery", { previousSeq });
}
await connection.close();
