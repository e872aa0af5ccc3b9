import { expect, test } from "vitest";
import { useSimulator, withClients } from "../support/simulator.js";

test("a parameter is overwritten only on request, and lives in one region", async () => {
  const { ssm, url } = await useSimulator();
  await ssm.putParameter({ Name: "/shop/tag", Value: "v1", Type: "String" });
  await expect(ssm.putParameter({ Name: "/shop/tag", Value: "v2" })).rejects.toMatchObject({
    name: "ParameterAlreadyExists",
  });
  await ssm.putParameter({ Name: "/shop/tag", Value: "v2", Overwrite: true });
  expect((await ssm.getParameter({ Name: "/shop/tag" })).Parameter).toMatchObject({
    Value: "v2",
    Version: 2,
  });

  const elsewhere = withClients({ url }, { region: "eu-west-1" }).ssm;
  await expect(elsewhere.getParameter({ Name: "/shop/tag" })).rejects.toMatchObject({
    name: "ParameterNotFound",
  });
});

test("the bootstrap version and public parameters exist, and a batch names what does not", async () => {
  const { ssm } = await useSimulator();
  const answer = await ssm.getParameters({
    Names: ["/cdk-bootstrap/hnb659fds/version", "/aws/service/any/image", "constructor"],
  });
  expect(answer.Parameters.map(({ Value }) => Value)).toEqual(["34", expect.stringMatching(/^ami-/)]);
  expect(answer.InvalidParameters).toEqual(["constructor"]);
  await expect(ssm.getParameters({ Names: [..."abcdefghijk"] })).rejects.toMatchObject({
    name: "ValidationException",
  });
});

test("a secure string is readable only with decryption", async () => {
  const { ssm } = await useSimulator();
  await ssm.putParameter({ Name: "key", Value: "hunter2", Type: "SecureString" });
  expect((await ssm.getParameter({ Name: "key" })).Parameter.Value).not.toBe("hunter2");
  expect((await ssm.getParameter({ Name: "key", WithDecryption: true })).Parameter.Value).toBe("hunter2");
});
