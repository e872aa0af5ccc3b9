import { expect, test } from "vitest";
import { TEST_DATA } from "../support/files.js";
import { useTroubledAccount } from "./account.js";

test.skipIf(!TEST_DATA)(
  "a plan of a whole app counts on the exports of the stacks that deploy first",
  async () => {
    const account = await useTroubledAccount();
    const app = `${TEST_DATA}/samples/cdk-v1`;
    const whole = await account.call("planApp", { app, all: true });
    expect(whole.outcome).toBe("succeeded");
    expect(JSON.stringify(whole.events)).not.toContain("IMPORT_MISSING");
    const alone = await account.call("planApp", { app, stacks: ["Data"], exclusively: true });
    expect(alone).toMatchObject({ outcome: "refused", code: "IMPORT_MISSING" });
  },
);
