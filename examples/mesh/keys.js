// Who may do what. An identity is a user JWT, signed by the mesh's account, with the seed of that user's key.
import { createHash, randomBytes } from "node:crypto";
import { encodeUser } from "@nats-io/jwt";
import { createAccount, createOperator, createUser, fromSeed } from "@nats-io/nkeys";
import { readJson, writePrivate } from "./files.js";

const KEYS = "data/keys/keys.json";
const LEDGER = "data/keys/ledger.json";

const seedOf = (pair) => Buffer.from(pair.getSeed()).toString();
const digestOf = (token) => createHash("sha256").update(token).digest("hex");

function readKeys() {
  return Object.fromEntries(
    Object.entries(readJson(KEYS)).map(([role, seed]) => [role, fromSeed(Buffer.from(seed))]),
  );
}

/** Makes the keys on the first start. Delivery is signed for here, so that it never reads a signing key. */
export async function ensureKeys() {
  if (!readJson(KEYS)) {
    const [operator, system, account] = [createOperator(), createAccount(), createAccount()].map(seedOf);
    writePrivate(KEYS, JSON.stringify({ operator, system, account }));
  }
  await saveIdentity("service.delivery", DELIVERY);
  return readKeys();
}

const allowing = (name, publish) => ({ pub: { allow: publish }, sub: { allow: [`_INBOX_${name}.>`] } });

const DELIVERY = allowing("delivery", ["$JS.>", "$KV.leases.>", "inbox.*"]);
export const MANAGER = {};

/** The sender is part of the subject, so the broker itself turns away a forged one. */
export const personRights = (name) =>
  allowing(name, [`post.${name}.*`, "manager.spawn", "manager.stop", "manager.list"]);

export const agentRights = (name) =>
  allowing(name, [
    `post.${name}.*`,
    `$KV.presence.${name}`,
    `$JS.API.CONSUMER.INFO.INBOXES.${name}`,
    `$JS.API.CONSUMER.MSG.NEXT.INBOXES.${name}`,
    `$JS.ACK.INBOXES.${name}.>`,
  ]);

export function sign(name, publicKey, rights, lifeSeconds) {
  const expiry = lifeSeconds ? { exp: Math.floor(Date.now() / 1000) + lifeSeconds } : {};
  return encodeUser(name, publicKey, readKeys().account, rights, expiry);
}

/** A new key, with the JWT that `certify` gives for its public half. */
export async function newIdentity(certify) {
  const pair = createUser();
  return { jwt: await certify(pair.getPublicKey()), seed: seedOf(pair) };
}

export const signedIdentity = (name, rights) => newIdentity((publicKey) => sign(name, publicKey, rights));
export const savedIdentity = (name) => readJson(`data/keys/${name}.json`);

/** An identity that exists is kept, so that an agent comes back as who it was. */
export async function saveIdentity(name, rights) {
  if (savedIdentity(name)) return;
  writePrivate(`data/keys/${name}.json`, JSON.stringify(await signedIdentity(name, rights)));
}

/** Gives a new token for `name`. The ledger holds only its digest. */
export function grant(name) {
  const token = randomBytes(24).toString("base64url");
  writePrivate(LEDGER, JSON.stringify({ ...readJson(LEDGER), [digestOf(token)]: name }));
  return token;
}

export const holderOf = (token) => readJson(LEDGER)?.[digestOf(token)];
