import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import MarkdownIt from "markdown-it";
import { expect, test } from "vitest";
import { code, renderMarkdown } from "../../src/views/markdown.ts";
import { withoutCommands } from "../../src/views/terminal.ts";
import { tempApp } from "../cdk/apps.js";
import { BAD, GOOD, serviceTemplate } from "../ecs/service-template.js";
import { runCli } from "../support/cli.js";
import { tempFolder } from "../support/files.js";
import { table, topic, useAccount } from "../support/stacks.js";
import { HOSTILE, SECRET } from "./release.js";

const MIB = 1024 * 1024;
const markdown = new MarkdownIt({ html: true, linkify: true });
const tagsIn = (text) => new Set(markdown.render(text).match(/(?<=<)\w+/g));

/** What GitHub's runner would obey in this output. */
function commandsIn(output) {
  const decode = (text) => text.replace(/%(0D|0A|3A|2C|25)/g, decodeURIComponent);
  return output.split(/\r\n?|\n/).flatMap((line) => {
    const [, name, settings = "", message] = /^::(\S*?)(?: (.*?))?::(.*)/s.exec(line.trimStart()) ?? [];
    if (name === undefined) return line.includes("##[") ? { name: "legacy", message: line } : [];
    const properties = settings.split(",").map((setting) => setting.split(/=(.*)/s, 2).map(decode));
    return { name, ...Object.fromEntries(properties), message: decode(message) };
  });
}

/** Runs a command as a workflow's step would, in a checkout that holds `files`. */
async function step(account, args, { files, env, folder = "." } = {}) {
  const workspace = tempFolder({ "summary.md": "", ...files });
  const file = join(workspace, "summary.md");
  const github = { GITHUB_ACTIONS: "true", GITHUB_WORKSPACE: workspace, GITHUB_STEP_SUMMARY: file };
  const ended = await runCli(args, {
    cwd: join(workspace, folder),
    env: { ...account?.env, ...github, ...env },
  });
  const commands = commandsIn(`${ended.stdout}${ended.stderr}`);
  return { ...ended, commands, summary: readFileSync(file, "utf8"), summaryBytes: statSync(file).size };
}

const DEPLOY = ["deploy", "--stack-name", "shop", "--template-file", "app.json"];

test("a doomed rollout is annotated with its log, and the summary holds cause and plan, all as text", async () => {
  const logs = [...HOSTILE, SECRET];
  const account = await useAccount({ images: { [BAD]: { exitCode: 1, runSeconds: 0.01, logs } } });
  await account.deploy(serviceTemplate(GOOD));
  const template = {
    ...serviceTemplate(BAD),
    Parameters: { Phrase: { Type: "String", NoEcho: true, Default: SECRET } },
  };
  const args = [...DEPLOY, "--cancel-after-failures", "1", "--json"];
  const { code, result, commands, summary, stderr } = await step(account, args, {
    files: { "app.json": template },
  });
  expect(code).toBe(1);
  expect(result.services[0].failures[0].log.text).toContain("look ##[add-mask]shop");
  expect(commands).toMatchObject([
    { name: "error", title: "shop: UPDATE_CANCELLED" },
    {
      name: "error",
      title: expect.stringMatching(/^shop\/Service: /),
      message: expect.stringContaining(HOSTILE.at(-1)),
    },
    { name: "warning", title: "shop: NO_CIRCUIT_BREAKER" },
  ]);
  expect(summary).toMatch(
    /^\n## ❌ deploy ` shop `: failed.*### Cause.*crashed with exit code 1.*### Plan for.*\n~ Service/s,
  );
  expect(summary).toContain(HOSTILE[0]);
  expect(tagsIn(summary)).toEqual(new Set(["h2", "h3", "p", "pre", "code"]));
  expect(summary + stderr).not.toContain(SECRET);
});

test("each failed stack of an app is annotated with its first cause, and a status reason commands nothing", async () => {
  const reason = `app.json:1:1: no\n${HOSTILE.join("\n")}`;
  const account = await useAccount({ resources: { Bad: { fail: ["create"], reason } } });
  const [bad, good] = [{ Bad: topic() }, { Good: topic() }].map((Resources) => ({ Resources }));
  const app = tempApp({ One: bad, Two: bad, Three: good });
  const { commands, summary } = await step(account, ["deploy", "--app", app, "--all"]);
  const message = expect.stringContaining("Bad (AWS::SNS::Topic) CREATE_FAILED: app.json");
  expect(commands).toEqual(
    ["One", "Two"].map((stack) => ({ name: "error", title: `${stack}: STACK_FAILED`, message })),
  );
  expect(summary).toMatch(/## ❌ deploy 3 stacks: failed.*1 succeeded.*Plan for ` Three `/s);
  expect(tagsIn(summary)).toEqual(new Set(["h2", "h3", "p", "pre", "code"]));
});

test("each fault of a template is annotated at its line, by its path in the checkout", async () => {
  const text =
    "Resources:\n  A:\n    Type: AWS::SNS::Topic\n    DependsOn: Gone\n  B:\n    Type: AWS::SNS::Topic\n    DependsOn: Lost\n";
  const args = ["plan", "--stack-name", "shop", "--template-file", "a,b.yaml"];
  const { code, commands } = await step(await useAccount(), args, {
    files: { "infra/a,b.yaml": text },
    folder: "infra",
  });
  expect(code).toBe(2);
  expect(commands).toMatchObject(["4", "7"].map((line) => ({ name: "error", file: "infra/a,b.yaml", line })));
});

test("bad flags, refusals and drift are annotated, and a repair's plan is in the summary", async () => {
  const account = await useAccount();
  await account.deploy({ Resources: { Orders: table(), Alerts: topic() } });
  await account.cloudControl.deleteResource({
    TypeName: "AWS::SNS::Topic",
    Identifier: account.resources().find(({ logicalId }) => logicalId === "Alerts").identifier,
  });
  const env = { XDG_STATE_HOME: tempFolder() };
  const [usage, refusal, drift, repair] = await Promise.all([
    step(account, ["deploy", "--nonsense"]),
    step(account, ["destroy", "shop", "--yes"]),
    step(account, ["drift", "shop"]),
    step(account, ["repair", "forget", "shop", "Alerts", "--dry-run"], { env }),
  ]);
  expect(usage.commands).toMatchObject([{ name: "error", title: "BAD_USAGE" }]);
  expect(refusal.commands).toMatchObject([
    { name: "error", message: expect.stringContaining("--allow-data-loss Orders") },
  ]);
  expect(refusal.summary).toContain("refused, nothing changed");
  expect(drift.commands).toMatchObject([{ name: "warning", message: expect.stringContaining("Alerts") }]);
  expect(drift.summary).toMatch(/drift: needs attention.*Alerts/s);
  expect(repair.summary).toMatch(
    /## ✅ repair forget ` shop `.*### Repair of ` shop `: forget.*Alerts.*\n1\. /s,
  );
});

test("a summary that is nearly full or cannot be written never fails a deploy", async () => {
  const account = await useAccount();
  const Resources = Object.fromEntries(Array.from({ length: 40 }, (_, index) => [`Topic${index}`, topic()]));
  const files = { "app.json": { Resources, Outputs: { Url: { Value: "shop.example" } } } };
  const full = await step(account, DEPLOY, { files: { ...files, "summary.md": "x".repeat(MIB - 1_200) } });
  expect([full.code, full.commands]).toEqual([0, []]);
  expect(full.summary.slice(MIB - 1_200)).toMatch(/succeeded.*Url = shop.example.*cut to fit/s);
  expect(full.summaryBytes).toBeLessThan(MIB);

  const { code, commands } = await step(account, DEPLOY, {
    files,
    env: { GITHUB_STEP_SUMMARY: tempFolder() },
  });
  expect([code, commands]).toMatchObject([
    0,
    [{ name: "warning", message: expect.stringContaining("not written") }],
  ]);
});

const PIECES = [
  ":",
  "::",
  "#",
  "##[",
  "]",
  "error",
  " ",
  "\t",
  "\u00a0",
  "\n",
  "`",
  "```",
  "~~~",
  "<b>",
  "é",
  "www.a.com",
  "\\",
];
const awkward = fc.array(fc.constantFrom(...PIECES), { maxLength: 30 }).map((pieces) => pieces.join(""));

test("no printed text is a workflow command, and ordinary colons are left alone", () => {
  fc.assert(
    fc.property(awkward, (text) => commandsIn(withoutCommands(text)).length === 0),
    { seed: 1, numRuns: 2_000 },
  );
  for (const line of ["::1 GET /", "AWS::SNS::Topic", "## notes"]) expect(withoutCommands(line)).toBe(line);
});

test("any text in Markdown stays code, within any room", () => {
  const staysCode = (text, room) => {
    const section = { title: `## ${code(text)}`, lines: [text, text] };
    const written = renderMarkdown([section, section], room);
    expect(Buffer.byteLength(written)).toBeLessThanOrEqual(room);
    const tags = tagsIn(`${written}\n# after`);
    expect([...tags].filter((tag) => !["h2", "p", "pre", "code"].includes(tag))).toEqual(["h1"]);
  };
  fc.assert(fc.property(awkward, fc.nat(600), staysCode), { seed: 1, numRuns: 300 });
});
