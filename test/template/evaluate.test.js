import { expect, test } from "vitest";
import { isResourceEnabled, resolveStatic } from "../../src/template/evaluate.ts";
import { parseData, parseTemplate } from "../../src/template/parse.ts";

const template = parseTemplate(`
Parameters:
  Env: { Type: String, Default: dev }
  Size: { Type: Number, Default: 2 }
  Zones: { Type: CommaDelimitedList, Default: "a, b" }
  Password: { Type: String, NoEcho: true, Default: unused }
  Image: { Type: "AWS::SSM::Parameter::Value<String>", Default: /image }
Mappings: { Sizes: { prod: { Disk: 100 } } }
Conditions:
  Prod: !Equals [!Ref Env, prod]
  Dev: !Not [!Condition Prod]
  Unknown: !Equals [!Ref Password, x]
  Either: !Or [!Condition Unknown, !Condition Prod]
  Both: !And [!Condition Unknown, !Condition Prod]
  Neither: !And [!Condition Unknown, !Condition Dev]
  Two: !Equals [!Ref Size, 2]
  Circle: !Not [!Condition Circle]
Resources:
  Always: { Type: T }
  InDev: { Type: T, Condition: Dev }
  Perhaps: { Type: T, Condition: Both }
`);
const scope = {
  template,
  parameters: { Env: "prod", Password: "****", Image: "/image" },
  pseudo: { "AWS::Region": "eu-west-1" },
  physicalIds: { Always: "always-1" },
};

test.each([
  ["!Ref Env", "prod"],
  ["!Ref Size", "2"],
  ["!Ref Password", undefined],
  ["!Ref Image", undefined],
  ["!Ref constructor", undefined],
  ["!Ref AWS::NoValue", null],
  ["!GetAtt Always.Arn", undefined],
  ["'{{resolve:ssm:name}}'", undefined],
  ["!Sub ${Always}-${AWS::Region}-${!Env}", "always-1-eu-west-1-${Env}"],
  ["!Sub ['${Env}', { Env: !Ref Size }]", "2"],
  ["!Sub ${AWS::AccountId}", undefined],
  ["!Join ['-', [a, !Ref AWS::NoValue, 1]]", "a-1"],
  ["!Join ['+', !Ref Zones]", "a+b"],
  ["!Select [1, !Split ['/', a/b]]", "b"],
  ["!Select [0, [a, !Ref Password]]", "a"],
  ["!Select [5, [a]]", undefined],
  ["!FindInMap [Sizes, !Ref Env, Disk]", 100],
  ["!FindInMap [Sizes, test, Disk, { DefaultValue: 5 }]", 5],
  ["!FindInMap [Sizes, !Ref Password, Disk, { DefaultValue: 5 }]", undefined],
  ["!If [Prod, Retain, Delete]", "Retain"],
  ["!If [Two, a, b]", "a"],
  ["!If [Either, a, b]", "a"],
  ["!If [Neither, a, b]", "b"],
  ["!If [Both, a, b]", undefined],
  ["!If [Unknown, a, a]", "a"],
  ["!If [Circle, a, b]", undefined],
  ["{ a: !Ref Env, b: !Ref AWS::NoValue }", { a: "prod" }],
  ["[a, !Ref Password]", undefined],
])("%s resolves to %j", (yaml, value) => {
  expect(resolveStatic(parseData(`value: ${yaml}`, "t").value, scope)).toEqual(value);
});

test("an SSM parameter is known once its value is given", () => {
  expect(resolveStatic({ Ref: "Image" }, { ...scope, resolvedParameters: { Image: "web:2" } })).toBe("web:2");
});

test("a resource is enabled, disabled or unknown", () => {
  const states = ["Always", "InDev", "Perhaps", "Absent"].map((id) => isResourceEnabled(id, scope));
  expect(states).toEqual([true, false, undefined, false]);
});
