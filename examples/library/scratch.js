// A folder that goes when the example ends. It also holds the journals, so your own state is not touched.
import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

const scratch = mkdtempSync(join(tmpdir(), "stackwright-example-"));
process.on("exit", () => rmSync(scratch, { recursive: true, force: true }));
process.env.XDG_STATE_HOME = join(scratch, "state");

export const cwd = join(scratch, "shop");
mkdirSync(cwd);
