import { execFile } from "node:child_process";
import { promisify } from "node:util";

/** Runs one command through redis-cli, so that the example needs no packages. Gives the reply's lines. */
export async function redis(...command) {
  const { stdout } = await promisify(execFile)("redis-cli", ["-p", process.env.REDIS_PORT, ...command]);
  return stdout.split("\n").filter((line) => line !== "");
}
