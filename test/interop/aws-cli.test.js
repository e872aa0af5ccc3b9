import { execFile } from "node:child_process";
import { randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { beforeAll, expect, test } from "vitest";
import { tempFolder } from "../support/files.js";
import { useFaultProxy, useSimulator } from "../support/simulator.js";
import { condaProgram } from "../support/tools.js";

const TEMPLATE = `
Parameters:
  Colour: { Type: String }
Resources:
  Theme:
    Type: AWS::SSM::Parameter
    Properties: { Name: /shop/colour, Type: String, Value: !Ref Colour }
`;

let program;
beforeAll(async () => {
  program = await condaProgram("aws");
});

async function useAwsCli(files) {
  const simulator = await useSimulator();
  const cwd = tempFolder(files);
  // With some latency a stack has settled by the CLI's first poll. Its second comes 30 s later.
  const network = await useFaultProxy(simulator, { latencyMs: 200 });
  const env = { ...process.env, ...network.env, HOME: cwd };
  const aws = async (line) => (await promisify(execFile)(program, line.split(" "), { cwd, env })).stdout;
  return { simulator, cwd, aws };
}

test("aws cloudformation deploy creates a stack on the simulator, updates it and sees no change", async () => {
  const { simulator, aws } = await useAwsCli({ "app.yaml": TEMPLATE });
  const deploy = (flags) => aws(`cloudformation deploy --template-file app.yaml --stack-name shop ${flags}`);
  const colour = async () => (await simulator.ssm.getParameter({ Name: "/shop/colour" })).Parameter.Value;

  expect(await deploy("--parameter-overrides Colour=red")).toContain("Successfully created/updated stack");
  expect(await colour()).toBe("red");

  await aws("s3 mb s3://templates");
  expect(await deploy("--parameter-overrides Colour=blue --s3-bucket templates")).toContain(
    "Successfully created/updated stack",
  );
  expect(await colour()).toBe("blue");

  expect(await deploy("--no-fail-on-empty-changeset")).toContain("No changes to deploy");
});

test("aws s3 cp takes a large file to the simulator and back in parts", async () => {
  const bytes = randomBytes(9 * 2 ** 20);
  const { simulator, cwd, aws } = await useAwsCli({ "up.bin": bytes });
  await aws("s3 mb s3://assets");
  await aws("s3 cp up.bin s3://assets/big.bin");
  await aws("s3 cp s3://assets/big.bin down.bin");
  expect(readFileSync(join(cwd, "down.bin")).equals(bytes)).toBe(true);
  expect(simulator.requests.map(({ action }) => action)).toContain("CompleteMultipartUpload");
});
