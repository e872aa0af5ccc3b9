import { spawn } from "node:child_process";
import { once } from "node:events";
import { condaProgram } from "./tools.js";

/** Starts moto on a free loopback port. `env` points a program at it. */
export async function startMoto() {
  const child = spawn(await condaProgram("moto_server"), ["-H", "127.0.0.1", "-p", "0"], {
    stdio: ["ignore", "ignore", "pipe"],
    env: { ...process.env, MOTO_IAM_LOAD_MANAGED_POLICIES: "true" },
  });
  const closed = once(child, "close");
  const port = await new Promise((resolve, reject) => {
    let log = "";
    child.stderr.on("data", (text) => {
      log = (log + text).slice(-10_000);
      const running = /Running on http:\/\/127\.0\.0\.1:(\d+)\D/.exec(log);
      if (running) resolve(running[1]);
    });
    closed.then(() => reject(new Error(`moto ended before it listened:\n${log}`)), reject);
  });
  const url = `http://127.0.0.1:${port}`;
  return {
    url,
    // moto misreads the bucket in a template URL on 127.0.0.1, so the CDK CLI is given a host name for those.
    env: { AWS_ENDPOINT_URL: url, AWS_ENDPOINT_URL_S3_FOR_CLOUDFORMATION: `http://localhost:${port}` },
    async close() {
      child.kill("SIGKILL");
      await closed;
    },
  };
}
