import { redis } from "./redis.mjs";

console.log("waiting for jobs");
for (;;) {
  const [, job] = await redis("BLPOP", "jobs", "0");
  if (job === undefined) continue;
  await redis("RPUSH", "done", job.toUpperCase());
  console.log(`finished ${job}`);
}
