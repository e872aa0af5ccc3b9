// Writes the broker's configuration, and the settings by which every other program finds the mesh.
import { mkdirSync } from "node:fs";
import { resolve } from "node:path";
import { encodeAccount, encodeOperator } from "@nats-io/jwt";
import { writePrivate } from "./files.js";
import { ensureKeys } from "./keys.js";

const [host, port, store, maxFileStore, authPort] = process.argv.slice(2);
const mode = process.env.STACKWRIGHT_MODE;
if (!/^\d+([KMGT]B?)?$/.test(maxFileStore)) throw new Error("maxFileStore must be a size such as 512MB.");

async function authentication() {
  const { operator, system, account } = await ensureKeys();
  const unlimited = ["subs", "conn", "data", "payload", "disk_storage", "streams", "consumer"];
  const limits = Object.fromEntries(unlimited.map((name) => [name, -1]));
  const signed = { signer: operator };
  return `
operator: "${await encodeOperator("mesh", operator)}"
system_account: ${system.getPublicKey()}
resolver: MEMORY
resolver_preload: {
  ${system.getPublicKey()}: "${await encodeAccount("system", system, {}, signed)}"
  ${account.getPublicKey()}: "${await encodeAccount("mesh", account, { limits }, signed)}"
}`;
}

mkdirSync(store, { recursive: true, mode: 0o700 });
writePrivate(
  "run/nats.conf",
  `host: ${JSON.stringify(host)}
port: ${Number(port)}
jetstream: { store_dir: ${JSON.stringify(resolve(store))}, max_file_store: ${maxFileStore} }
${mode === "open" ? "" : await authentication()}
`,
);
const server = host.includes(":") ? `[${host}]:${port}` : `${host}:${port}`;
writePrivate("run/settings.json", JSON.stringify({ mode, server, authPort: Number(authPort) }));
