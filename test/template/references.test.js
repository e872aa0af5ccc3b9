import { expect, test } from "vitest";
import { listReferences } from "../../src/template/references.ts";
import { queue } from "./support.js";

const referencesIn = (X) =>
  listReferences({ Resources: { Db: queue(), Web: queue({ X }) } }).map(({ kind, to, attribute }) =>
    [kind, to, attribute].filter(Boolean).join(" "),
  );

test.each([
  [{ Ref: "Db" }, ["Ref Db"]],
  [{ Ref: "constructor" }, []],
  [{ "Fn::GetAtt": "Db.Endpoint.Port" }, ["GetAtt Db Endpoint.Port"]],
  [{ "Fn::GetAtt": ["Db", "Endpoint", "Port"] }, ["GetAtt Db Endpoint.Port"]],
  [{ "Fn::GetAtt": ["Db", { Ref: "Which" }] }, ["GetAtt Db"]],
  [{ "Fn::Sub": "${Db}:${ Db.Arn }:${AWS::Region}" }, ["Sub Db", "Sub Db Arn"]],
  [{ "Fn::Sub": "${!Db} $Db" }, []],
  [{ "Fn::Sub": ["${Db}", { Db: "local" }] }, []],
  [{ "Fn::Sub": ["${Db}", { Db: { Ref: "Db" } }] }, ["Ref Db"]],
  [{ "Fn::If": ["Db", { Ref: "Db" }, { "Fn::Sub": "${Db}" }] }, ["Ref Db", "Sub Db"]],
  [{ DependsOn: "Db" }, []],
  ["${Db}", []],
])("%j holds %j", (value, expected) => expect(referencesIn(value)).toEqual(expected));

test("a reference says where it is", () => {
  const Web = queue({ Hosts: ["a", { Ref: "Db" }] }, { DependsOn: "Db" });
  const Outputs = { Db: { Value: { "Fn::GetAtt": ["Db", "Arn"] } } };
  expect(listReferences({ Resources: { Db: queue(), Web }, Outputs })).toEqual([
    {
      section: "Resources",
      from: "Web",
      to: "Db",
      kind: "Ref",
      path: "Resources.Web.Properties.Hosts[1].Ref",
    },
    { section: "Resources", from: "Web", to: "Db", kind: "DependsOn", path: "Resources.Web.DependsOn" },
    {
      section: "Outputs",
      from: "Db",
      to: "Db",
      kind: "GetAtt",
      path: "Outputs.Db.Value.Fn::GetAtt",
      attribute: "Arn",
    },
  ]);
});
