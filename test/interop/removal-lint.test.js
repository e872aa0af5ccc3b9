import { execFile } from "node:child_process";
import { basename } from "node:path";
import { expect, test } from "vitest";
import { deriveRemovalTemplate } from "../../src/template/removal.ts";
import { TEST_DATA, tempFolder } from "../support/files.js";
import { cfnLintCommand } from "../support/tools.js";
import { corpus } from "../template/corpus.js";

const SAMPLE_SIZE = 16;

const EXAMPLE = `
Resources:
  Role:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: 2012-10-17
        Statement: [{ Effect: Allow, Action: "sts:AssumeRole", Principal: { Service: ecs.amazonaws.com } }]
  Policy:
    Type: AWS::IAM::Policy
    Properties:
      PolicyName: read
      Roles: [!Ref Role]
      PolicyDocument: { Statement: [{ Effect: Allow, Action: "s3:GetObject", Resource: "*" }] }
  Queue: { Type: "AWS::SQS::Queue", DependsOn: Policy, Properties: { QueueName: !Sub "\${AWS::StackName}-jobs" } }
Outputs:
  Role: { Value: !GetAtt Role.Arn }
`;

/** Removals that have something to prune or strip, spread over the corpus. */
function corpusSample() {
  const candidates = corpus().flatMap(({ name, text, transform, edges, outputEdges }) => {
    const isRead = (id) => edges.some(([, to, kind]) => to === id && kind !== "DependsOn");
    const target = [...edges, ...outputEdges].map(([, to]) => to).find((id) => !isRead(id));
    return target && !transform && text.length < 20_000 ? [{ name, text, target }] : [];
  });
  return candidates.filter((_, index) => index % Math.ceil(candidates.length / SAMPLE_SIZE) === 0);
}

/** A function from a file's name to the errors that cfn-lint finds in it. */
async function lint(files) {
  const [program, ...args] = await cfnLintCommand();
  const options = { cwd: tempFolder(files), maxBuffer: 2 ** 26 };
  // It exits with a failure whenever it finds anything.
  const output = await new Promise((resolve) =>
    execFile(
      program,
      [...args, "--format", "json", "--template", ...Object.keys(files)],
      options,
      (_, stdout) => resolve(stdout),
    ),
  );
  const errors = JSON.parse(output).filter(({ Level }) => Level === "Error");
  return (file) =>
    errors
      .filter(({ Filename }) => basename(Filename) === file)
      .map(({ Rule, Location }) => `${Rule.Id} ${Location.Path?.join(".")}`);
}

test("cfn-lint finds no new error in a removal template", async () => {
  const cases = [{ name: "example", text: EXAMPLE, target: "Role" }, ...(TEST_DATA ? corpusSample() : [])];
  const files = cases.flatMap(({ text, target }, index) => [
    [`before-${index}`, text],
    [`after-${index}`, deriveRemovalTemplate(text, [target], "sample").removalTemplateBody],
  ]);
  const errorsIn = await lint({
    ...Object.fromEntries(files),
    dangling: EXAMPLE.replace("  Role:", "  Renamed:"),
  });

  expect(errorsIn("dangling")).not.toEqual([]);
  for (const [index, { name }] of cases.entries()) {
    const known = errorsIn(`before-${index}`);
    expect
      .soft(
        errorsIn(`after-${index}`).filter((error) => !known.includes(error)),
        name,
      )
      .toEqual([]);
  }
});
