import { expect, test } from "vitest";
import { runCli } from "../support/cli.js";
import { tempFile } from "../support/files.js";
import { useAccount } from "../support/stacks.js";
import { BAD, BREAKER, GOOD, serviceTemplate } from "./service-template.js";

const NO_ECHO = "correct horse battery";
const KEY_BODY = "MIIEowIBAAKCAQEAuFakeFakeFakeFake";
const LOGS = [
  "\u001b]0;owned\u0007\u001b[2J\u001b[31mError: no database\u001b[0m\r\u009b1A",
  `connecting with ${NO_ECHO}`,
  "\u001b[1mpassword\u001b[0m=hunter2000",
  "-----BEGIN RSA PRIVATE KEY-----",
  KEY_BODY,
  "-----END RSA PRIVATE KEY-----",
  `${"x ".repeat(995)}AKIAIOSFODNN7EXAMPLE`,
];

async function shipBad(scenario, configuration, ...flags) {
  const account = await useAccount({
    images: { [BAD]: { exitCode: 1, runSeconds: 0.01, logs: LOGS } },
    ...scenario,
  });
  await account.deploy(serviceTemplate(GOOD, configuration));
  const template = {
    ...serviceTemplate(BAD, configuration),
    Parameters: { Phrase: { Type: "String", NoEcho: true } },
  };
  const input = [
    "--template-file",
    tempFile("template.json", template),
    "--parameter-overrides",
    `Phrase=${NO_ECHO}`,
  ];
  const ended = await runCli(["deploy", "--stack-name", "shop", ...input, ...flags], { env: account.env });
  const output = ended.stdout + ended.stderr;
  for (const leak of [NO_ECHO, "hunter2000", KEY_BODY, "AKIAIOSFOD", "\u001b", "\u009b", "\u0007", "\r"]) {
    expect(output).not.toContain(leak);
  }
  return ended;
}

test("piped, a doomed update is timestamped lines that give the cause at once and again at the end", async () => {
  const { code, stdout, stderr } = await shipBad({}, {}, "--cancel-after-failures", "1");
  expect(code).toBe(1);
  for (const line of stdout.trimEnd().split("\n")) expect(line).toMatch(/^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ /);
  const [during, after] = stdout.split("shop UPDATE_ROLLBACK_COMPLETE\n");
  expect(during).toMatch(/stopped: Essential container in task exited \(app: exit code 1\)/);
  for (const part of [during, after])
    expect(part).toMatch(/crashed with exit code 1.*│ Error: no database.*Fix: /s);
  expect(stderr).toContain("We cancelled the update");
});

test("with --json, a green stack on the old revision is exit 1 and its result holds the verdict", async () => {
  const scenario = { services: { Service: { afterRollback: "succeeds", trailSeconds: 0 } } };
  const DeploymentCircuitBreaker = {
    ...BREAKER.DeploymentCircuitBreaker,
    ThresholdConfiguration: { Type: "COUNT", Value: 1 },
  };
  const { code, result } = await shipBad(scenario, { DeploymentCircuitBreaker }, "--json");
  expect(code).toBe(1);
  expect(result).toMatchObject({
    outcome: "failed",
    status: "UPDATE_COMPLETE",
    services: [
      {
        replacedBy: "circuit-breaker",
        failures: [{ log: { text: expect.stringContaining("no database") } }],
      },
    ],
  });
});
