// Plans, deploys and destroys the two stacks of a cloud assembly, in the order of their dependencies.
import { fileURLToPath } from "node:url";
import { deployApp, destroyApp, planApp } from "stackwright";
import { aws, simulator } from "./account.js";

const app = { ...aws, app: fileURLToPath(new URL("assembly", import.meta.url)), all: true };
const report = (verb) => (event) =>
  event.type === "stack-ended" && console.log(`${verb}:`, event.stack, event.outcome);

for (const { stack, plan } of (await planApp(app)).stacks) console.log("plan:", stack, plan.changes.length);
await deployApp({ ...app, onEvent: report("deploy") });
await destroyApp({ ...app, yes: true, onEvent: report("destroy") });

await simulator.close();
