import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { redis } from "./redis.mjs";

createServer(async (request, response) => {
  try {
    if (request.method === "POST") await redis("RPUSH", "jobs", await text(request));
    response.end(`${JSON.stringify({ done: await redis("LRANGE", "done", "0", "-1") })}\n`);
  } catch {
    response.writeHead(503).end("Redis is not answering.\n");
  }
}).listen(process.env.PORT, "127.0.0.1", () => console.log(`listening on ${process.env.PORT}`));
