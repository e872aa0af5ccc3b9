import { readFileSync } from "node:fs";
import { keep } from "./keeper.ts";

// The input is this process's gate: it is empty if the launcher died before the keeper was recorded.
const briefing = readFileSync(0, "utf8");
if (briefing !== "") await keep(JSON.parse(briefing), process.argv[2] ?? "");
process.exit();
