// Follows a three-hour deploy on a fast clock, in a process whose heap holds nothing of the simulator's.
import { fastClock } from "../../test/support/clock.js";

const { libraryUrl, speed, hourMs, ...options } = JSON.parse(process.argv[2]);
const { deploy } = await import(libraryUrl);
const clock = fastClock(speed);
const leaving = new AbortController();
const counts = {};
const hours = [];

function onEvent({ type }) {
  counts[type] = (counts[type] ?? 0) + 1;
}

const deploying = deploy({ ...options, clock, onEvent, signal: leaving.signal }).catch((error) => {
  if (!leaving.signal.aborted) throw error;
});
while (!counts.resource) await clock.sleep(1_000);
while (hours.length < 3) {
  const startedAt = Date.now();
  await clock.sleep(hourMs);
  globalThis.gc();
  hours.push({ startedAt, endedAt: Date.now(), mib: process.memoryUsage().heapUsed / 2 ** 20 });
}
leaving.abort();
await deploying;
console.log(JSON.stringify({ hours, counts }));
