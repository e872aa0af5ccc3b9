import { beforeAll, expect, test } from "vitest";
import { runCli } from "../support/cli.js";
import { tempFolder } from "../support/files.js";
import { startMoto } from "../support/moto.js";
import { withClients } from "../support/simulator.js";

const template = (colour) => `
AWSTemplateFormatVersion: 2010-09-09
Resources:
  Alerts:
    Type: AWS::SNS::Topic
  Theme:
    Type: AWS::SSM::Parameter
    Properties: { Name: /shop/colour, Type: String, Value: ${colour} }
`;

let moto;
beforeAll(async () => {
  moto = withClients(await startMoto());
  return () => moto.close();
});

test("a stack on moto is created, updated, left unchanged and destroyed", async () => {
  const cwd = tempFolder({ "red.yaml": template("red"), "blue.yaml": template("blue") });
  const stackwright = async (...args) => (await runCli([...args, "--json"], { cwd, env: moto.env })).result;
  const deploy = (file) => stackwright("deploy", "--template-file", file, "--stack-name", "shop");
  const colour = async () => (await moto.ssm.getParameter({ Name: "/shop/colour" })).Parameter.Value;

  expect(await deploy("red.yaml")).toMatchObject({ outcome: "succeeded" });
  expect(await colour()).toBe("red");

  expect(await deploy("blue.yaml")).toMatchObject({ outcome: "succeeded" });
  expect(await colour()).toBe("blue");

  expect(await deploy("blue.yaml")).toMatchObject({ outcome: "unchanged" });

  expect(await stackwright("destroy", "shop", "--yes")).toMatchObject({ outcome: "succeeded" });
  await expect(colour()).rejects.toMatchObject({ name: "ParameterNotFound" });
  await expect(moto.cloudFormation.describeStacks({ StackName: "shop" })).rejects.toThrow("does not exist");
});
