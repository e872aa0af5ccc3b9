import { expect, test } from "vitest";
import { useSimulator } from "../support/simulator.js";

test("the caller is in account 123456789012", async () => {
  const { sts } = await useSimulator();
  expect(await sts.getCallerIdentity({})).toMatchObject({ Account: "123456789012" });
});
