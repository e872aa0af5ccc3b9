// Gets a stack stuck in a failed rollback, asks what is wrong, leads it out and checks for drift.
import { deploy, doctor, drift, repairUnstick } from "stackwright";
import { aws, simulator } from "./account.js";
import "./scratch.js";

const shop = { ...aws, stackName: "shop" };
const template = (name) =>
  JSON.stringify({ Resources: { Alerts: { Type: "AWS::SNS::Topic", Properties: { DisplayName: name } } } });

await deploy({ ...shop, templateBody: template("old") });
simulator.setScenario({ resources: { Alerts: { fail: ["update", "rollback"] } } });
await deploy({ ...shop, templateBody: template("new") }).catch((error) =>
  console.log("deploy:", error.details.status),
);

const { findings, commands } = await doctor(shop);
console.log("doctor:", findings[0].code, commands);

const { message } = await repairUnstick({
  ...shop,
  // A real program would put this to a person.
  async ask({ finding, prompt }) {
    console.log("question:", finding.code, prompt);
    return "Alerts";
  },
});
console.log("unstick:", message);

const { resources, unchecked, inSync } = await drift({ ...aws, stackNames: ["shop"] });
console.log("drift:", { drifted: resources.length, unchecked: unchecked.length, inSync });

await simulator.close();
