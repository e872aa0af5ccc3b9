import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { TEST_DATA } from "../support/files.js";
import { useStacks } from "./stacks.js";

describe.skipIf(!TEST_DATA)("the CDK samples", () => {
  const read = (version, file) => readFileSync(join(TEST_DATA, "samples", version, file), "utf8");

  test("deploy in order, take a new image, and are deleted in the reverse order", async () => {
    const aws = await useStacks();
    const [nestedKey] = /[0-9a-f]{64}\.json/.exec(read("cdk-v1", "App.template.json"));
    await aws.upload(nestedKey, read("cdk-v1", "AppMonitoring5BB645E2.nested.template.json"));
    for (const name of ["Network", "Data", "App", "Solo"]) {
      const stack = await aws.deploy(name, read("cdk-v1", `${name}.template.json`));
      expect(stack.StackStatus, await aws.reasons(name)).toBe("CREATE_COMPLETE");
    }
    const before = aws.resources();

    expect((await aws.deploy("App", read("cdk-v2", "App.template.json"))).StackStatus).toBe(
      "UPDATE_COMPLETE",
    );
    const newest = Math.max(...before.map(({ generation }) => generation));
    const written = aws.resources().filter(({ generation }) => generation > newest);
    expect(written.map(({ type }) => type).sort()).toEqual(["AWS::ECS::Service", "AWS::ECS::TaskDefinition"]);

    expect((await aws.destroy("Data")).StackStatusReason).toMatch(/cannot be deleted as it is in use by App/);
    for (const name of ["Solo", "App", "Data", "Network"])
      expect((await aws.destroy(name)).StackStatus).toBe("DELETE_COMPLETE");
    expect(aws.snapshots().map(({ sourceId }) => sourceId)).toEqual(["solo-db", "shop-db"]);
  });
});
