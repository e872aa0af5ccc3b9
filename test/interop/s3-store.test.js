import { randomUUID } from "node:crypto";
import { S3 } from "@aws-sdk/client-s3";
import { afterAll, beforeAll, onTestFinished } from "vitest";
import { Aws } from "../../src/aws/client/connection.ts";
import { systemClock } from "../../src/core/clock.ts";
import { s3Store } from "../../src/repair/journal/s3-store.ts";
import { storeContract } from "../journal/store-contract.js";
import { startFaultProxy } from "../support/fault-proxy.js";
import { startMoto } from "../support/moto.js";

let moto;
beforeAll(async () => {
  moto = await startMoto();
  await new S3({ endpoint: moto.url }).createBucket({ Bucket: "journals" });
});
afterAll(() => moto?.close());

/** S3 checks a condition and writes in one step. moto does not, so its requests are made to take turns. */
async function oneAtATime(url) {
  let queue = Promise.resolve();
  const proxy = await startFaultProxy(url, {
    before(request) {
      const turn = queue;
      queue = new Promise((resolve) => {
        request.finish = resolve;
      });
      return turn;
    },
    after: (request) => request.finish(),
  });
  onTestFinished(() => proxy.close());
  return proxy.url;
}

storeContract(async () => {
  const aws = await Aws.connect(
    { endpointUrl: await oneAtATime(moto.url) },
    systemClock,
    new AbortController().signal,
  );
  onTestFinished(() => aws.close());
  return s3Store(aws, "journals", randomUUID());
});
