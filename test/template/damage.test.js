import { expect, test } from "vitest";
import { findPossibleDamage, matchesApartFromDamage } from "../../src/template/damage.ts";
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

test("with no resources named, all of them and the outputs are searched", () => {
  const paths = findPossibleDamage(body);
  expect(paths).toHaveLength(8);
  expect(paths).toContain("Outputs.Name.Value");
});

test("a character that survived rules damage out, and an escape does not", () => {
  expect(findPossibleDamage(`${body}\n# é`)).toEqual([]);
  expect(findPossibleDamage(`${body}\nMetadata: "\\u00e9"`)).toHaveLength(8);
});

const local = "Resources:\n  A: { Type: AWS::SQS::Queue, Properties: { clé: café 🙂, Size: 1 } }";

test.each([
  [{ Size: 1, clé: "café 🙂" }, true],
  [{ Size: 1, "cl?": "caf? ?" }, true],
  [{ Size: 1, "cl?": "caf? ??" }, true],
  [{ Size: 1, "cl??": "caf?? ????" }, true],
  [{ Size: 1, "cl?": "ca?? ?" }, false],
  [{ Size: 2, "cl?": "caf? ?" }, false],
  [{ Size: 1, "cl?": "caf? ?", More: 1 }, false],
  [{ Size: 1 }, false],
])("that live properties %j match the local ones is %s", (properties, expected) => {
  expect(matchesApartFromDamage(bodyOf({ A: queue(properties) }), local)).toBe(expected);
});
