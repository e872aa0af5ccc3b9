import { expect, test } from "vitest";
import { deriveRemovalTemplate, parseTemplate } from "../../src/index.ts";
import { findPossibleDamage, restoreDamage } from "../../src/template/damage.ts";
import { bodyOf, queue } from "./support.js";

const body = `
Description: caf?
Parameters:
  Used: { Type: String, Default: caf?, Description: Which?, AllowedPattern: "a?" }
  Unused: { Type: String, Default: caf? }
Mappings: { Text: { fr: { Hello: caf?, Bye: caf? }, de: { Hello: gr?? } } }
Conditions: { Odd: !Equals [!Ref Used, caf?] }
Resources:
  Direct: { Type: T, Properties: { Tags: [{ Value: caf? }], Map: { "cl?": 1 } } }
  Indirect: { Type: T, Condition: Odd, Properties: { Name: !FindInMap [Text, !Ref AWS::Region, Hello] } }
  Clean:
    Type: T
    Metadata: { Note: why? }
    Properties: { ScheduleExpression: "cron(0 12 * * ? *)", Statement: [{ Action: ["s3:Get?"] }] }
  Machine: { Type: T, Metadata: { AWS::CloudFormation::Init: { motd: caf? } } }
Outputs: { Name: { Value: caf?, Description: caf? } }`;

test.each([
  ["Direct", ["Resources.Direct.Properties.Tags[0].Value", "Resources.Direct.Properties.Map.cl?"]],
  [
    "Indirect",
    [
      "Conditions.Odd.Fn::Equals[1]",
      "Mappings.Text.fr.Hello",
      "Mappings.Text.de.Hello",
      "Parameters.Used.Default",
    ],
  ],
  ["Machine", ["Resources.Machine.Metadata.AWS::CloudFormation::Init.motd"]],
  ["Clean", []],
  ["Absent", []],
])("the possible damage that reaches %s is %j", (logicalId, paths) => {
  expect(findPossibleDamage(body, [logicalId])).toEqual(paths);
});

test("a character that survived rules damage out, and an escape does not", () => {
  expect(findPossibleDamage(`${body}\n# é`)).toEqual([]);
  expect(findPossibleDamage(`${body}\nMetadata: "\\u00e9"`)).toHaveLength(7);
});

const restoredOf = (live, local) => parseTemplate(restoreDamage(live, local).body).Resources.A.Properties;
const local =
  "Resources:\n  A: { Type: AWS::SQS::Queue, Properties: { clé: café 🙂, X: 日本, Y: 中国, Size: 1 } }";

test.each([
  [
    { "cl?": "caf? ?", Size: 2 },
    { clé: "café 🙂", Size: 2 },
  ],
  [{ "cl?": "caf? ??" }, { clé: "café 🙂" }],
  [{ "cl??": "caf?? ????" }, { clé: "café 🙂" }],
  [
    { Moved: ["caf? ?"], Other: "ca?? ?" },
    { Moved: ["café 🙂"], Other: "ca?? ?" },
  ],
  [
    { X: "??", Y: "??", Either: "??" },
    { X: "日本", Y: "中国", Either: "??" },
  ],
])("the live properties %j are restored as %j", (properties, expected) => {
  expect(restoredOf(bodyOf({ A: queue(properties) }), local)).toEqual(expected);
});

test("an output's text is in doubt until the local template restores or confirms it", () => {
  const live = `${bodyOf({ A: queue({}) }).slice(0, -1)},"Outputs":{"O":{"Value":{"Fn::FindInMap":["M","a","b"]}}},"Mappings":{"M":{"a":{"b":"caf?"}}}}`;
  const doubts = (localBody) => restoreDamage(live, localBody, { outputs: ["O"] }).doubtfulPaths;
  expect([undefined, live.replace("caf?", "tea"), live.replace("?", "é"), live].map(doubts)).toEqual([
    ["Mappings.M.a.b"],
    ["Mappings.M.a.b"],
    [],
    [],
  ]);
});

test.each(["日", "日 本", "→ next", "🙂 x", "a → b"])(
  "YAML in which %s has become marks is read and edited",
  (text) => {
    const own = `Resources:\n  B: { Type: T }\n  A:\n    Type: T\n    Properties:\n      ${text}: ${text}\n      Flow: [${text}]\n      List:\n        - ${text}\n`;
    const marks = text.replace(/\P{ASCII}/gu, "?");
    const live = own.replaceAll(text, marks);
    const propertiesWith = (value) => ({ [value]: value, Flow: [value], List: [value] });
    const { removalTemplateBody } = deriveRemovalTemplate(live, ["B"], "shop");
    expect(parseTemplate(removalTemplateBody).Resources.A.Properties).toEqual(propertiesWith(marks));
    expect(restoredOf(live, `${own}Description: revised`)).toEqual(propertiesWith(text));
  },
);
