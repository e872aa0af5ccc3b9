// Plans a stack, deploys it, sees where the time went, and destroys it past the data-loss guard.
import { deploy, destroy, plan, StackwrightError, timeline, timelineHtml } from "stackwright";
import { aws, simulator } from "./account.js";

const shop = { ...aws, stackName: "shop" };
const templateBody = `
Resources:
  Uploads: { Type: AWS::S3::Bucket }
Outputs:
  Bucket: { Value: !Ref Uploads }
`;

const planned = await plan({ ...shop, templateBody });
for (const { action, path } of planned.plan.changes) console.log("plan:", action, path);

const { outcome, outputs } = await deploy({
  ...shop,
  templateBody,
  onEvent: (event) => event.type === "resource" && console.log(event.path, event.status),
});
console.log("deploy:", outcome, outputs);

const times = await timeline(shop);
console.log(`timeline: ${times.durationMs} ms, in a page of ${timelineHtml(times).length} characters`);

try {
  await destroy({ ...shop, yes: true });
} catch (error) {
  if (!(error instanceof StackwrightError)) throw error;
  console.log("destroy:", error.outcome, error.code, error.evidence);
}
const destroyed = await destroy({ ...shop, yes: true, allowDataLoss: ["Uploads"] });
console.log("destroy:", destroyed.status);

await simulator.close();
