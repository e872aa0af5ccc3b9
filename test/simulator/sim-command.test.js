import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { readScenario } from "../../src/simulator/read-scenario.ts";
import { runCli, startCli } from "../support/cli.js";
import { tempFile, tempFolder } from "../support/files.js";
import { useSimulator, withClients } from "../support/simulator.js";

test("sim prints its URL first, follows its scenario, logs requests and ends on a signal", async () => {
  const cwd = tempFolder({ "scenario.yaml": "deny: [ssm:*]" });
  const sim = startCli(["sim", "--port", "0", "--scenario", "scenario.yaml", "--request-log", "log"], {
    cwd,
  });
  onTestFinished(() => sim.child.kill());
  const [, url] = await sim.printed(/^(http:\/\/127\.0\.0\.1:\d+)\n/);
  await expect(withClients({ url }).ssm.getParameter({ Name: "a" })).rejects.toThrow("not authorized");
  const logged = JSON.parse(readFileSync(join(cwd, "log"), "utf8"));
  expect(logged).toEqual({
    time: expect.stringMatching(/^\d{4}-.*Z$/),
    service: "ssm",
    action: "GetParameter",
  });
  sim.child.kill();
  expect((await sim.done).code).toBe(0);
});

test("a bad scenario, a taken port and an unwritable log are each named", async () => {
  const { port } = new URL((await useSimulator()).url);
  const runs = await Promise.all([
    runCli(["sim", "--json", "--scenario", tempFile("scenario.yaml", "image: {}")]),
    runCli(["sim", "--json", "--port", port]),
    runCli(["sim", "--json", "--request-log", tempFolder()]),
  ]);
  expect(runs.map(({ code, result }) => [code, result.code])).toEqual([
    [2, "SCENARIO_INVALID"],
    [3, "PORT_TAKEN"],
    [2, "REQUEST_LOG_UNWRITABLE"],
  ]);
});

test.each([
  [
    "images:\n  web:1:\n    exitcode: 1",
    ':3:5: images["web:1"].exitcode: Unknown key. Did you mean exitCode?',
  ],
  ["resources:\n  Db: { seconds: soon }", ":2:9: resources.Db.seconds: Invalid input: expected number"],
  ["deny:\n  - ecs:*\n  - logs", ":3:5: deny[1]: Expected an IAM action"],
  ["deny: []\ndeny: []", ":2:1: duplicate key deny"],
  ["- images", ":1:1: Invalid input: expected object"],
])("the scenario %j is refused with its place and cause", (text, message) => {
  const file = tempFile("scenario.yaml", text);
  expect(() => readScenario(file)).toThrow(file + message);
});

test("a scenario reads the same as PowerShell saves it, and may be empty", () => {
  const saved = Buffer.from("\ufeffimages:\r\n  constructor: { exitCode: 1 }  \r\n", "utf16le");
  expect(readScenario(tempFile("a.yaml", saved)).images.constructor).toEqual({ exitCode: 1 });
  expect(readScenario(tempFile("c.json", '{\n\t"resourceSeconds": 0.50\n}'))).toEqual({
    resourceSeconds: 0.5,
  });
  expect(readScenario(tempFile("b.yaml", "# nothing goes wrong\n"))).toEqual({});
});

test("an action that the simulator lacks is an error that names it", async () => {
  const { ecs, sts, s3, url } = await useSimulator();
  await expect(ecs.runTask({ taskDefinition: "web" })).rejects.toThrow("does not implement ecs:RunTask");
  await expect(sts.getSessionToken({})).rejects.toThrow("does not implement sts:GetSessionToken");
  await expect(s3.getBucketTagging({ Bucket: "shop" })).rejects.toThrow(
    "does not implement s3:GET bucket?tagging",
  );
  const otherService = withClients({ url }, { signingName: "iam" }).sts;
  await expect(otherService.getCallerIdentity({})).rejects.toThrow(
    /does not implement iam:GetCallerIdentity/,
  );
});
