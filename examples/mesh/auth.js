// Exchanges a user's token for a short-lived JWT that is limited to that user's subjects.
import { createServer } from "node:http";
import { settings } from "./bus.js";
import { holderOf, personRights, sign } from "./keys.js";

const JWT_LIFE_SECONDS = 300;

async function answer({ method, url, headers }) {
  if (url === "/health") return [200, { ok: true }];
  const publicKey = /^\/jwt\/(U[A-Z2-7]{55})$/.exec(url)?.[1];
  if (method !== "POST" || !publicKey) return [404, { error: "POST to /jwt/PUBLIC_KEY." }];
  const name = holderOf(headers.authorization?.replace(/^Bearer /, "") ?? "");
  if (!name) return [401, { error: "The token is not in the ledger." }];
  return [200, { name, jwt: await sign(name, publicKey, personRights(name), JWT_LIFE_SECONDS) }];
}

createServer(async (request, response) => {
  const [status, body] = await answer(request).catch((error) => [400, { error: error.message }]);
  response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
}).listen(settings.authPort, "127.0.0.1");
