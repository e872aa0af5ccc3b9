import { execFileSync } from "node:child_process";

/** Tests run the real CLI, so it must match the source even when vitest is started by hand. */
export default function bundleFirst() {
  execFileSync(process.execPath, ["scripts/bundle.js"], { stdio: "inherit" });
}
