import fc from "fast-check";

export const IS_LONG = process.env.SWEEP === "long";
export const TIMEOUT_MS = IS_LONG ? 3_600_000 : 120_000;
export const PRELOAD = { NODE_OPTIONS: `--import ${new URL("../support/interrupt-at.js", import.meta.url)}` };
const SEED = Number(process.env.SWEEP_SEED ?? 1);

export const fractions = (count) =>
  fc.sample(fc.noBias(fc.nat(9_999)), { seed: SEED, numRuns: count }).map((n) => n / 10_000);
