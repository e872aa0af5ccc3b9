import { expect, test } from "vitest";
import { useFaultProxy, useSimulator, withClients } from "../support/simulator.js";

const errorName = (call) =>
  call.then(
    () => "none",
    (error) => error.code ?? error.name,
  );
const put = { Name: "a", Value: "1" };

test.each([
  ["throttle", ["Throttling", "ThrottlingException", "SlowDown"]],
  ["server-error", ["InternalFailure", "InternalFailure", "InternalError"]],
  ["expired-credentials", ["ExpiredToken", "ExpiredTokenException", "ExpiredToken"]],
  ["cut", ["ECONNRESET", "ECONNRESET", "ECONNRESET"]],
])("the fault %s reaches each protocol's client, and not the simulator", async (fault, names) => {
  const simulator = await useSimulator();
  const { sts, ssm, s3, requests } = await useFaultProxy(simulator, { before: () => fault });
  expect([
    await errorName(sts.getCallerIdentity({})),
    await errorName(ssm.putParameter(put)),
    await errorName(s3.getObject({ Bucket: "shop", Key: "a" })),
  ]).toEqual(names);
  expect(requests.map(({ service, action }) => `${service}:${action}`)).toEqual([
    "sts:GetCallerIdentity",
    "ssm:PutParameter",
    "s3:GetObject",
  ]);
  expect(simulator.requests).toEqual([]);
});

test("an answer can be lost after its effect", async () => {
  const { ssm } = await useFaultProxy(await useSimulator(), { after: ({ number }) => number === 1 && "cut" });
  expect(await errorName(ssm.putParameter(put))).toBe("ECONNRESET");
  expect(await errorName(ssm.putParameter(put))).toBe("ParameterAlreadyExists");
});

test("a hook can win a race against a request", async () => {
  const simulator = await useSimulator();
  const { ssm } = await useFaultProxy(simulator, { before: () => simulator.ssm.putParameter(put) });
  expect(await errorName(ssm.putParameter(put))).toBe("ParameterAlreadyExists");
});

test("each service throttles past its own rate", async () => {
  const { sts, ssm } = await useFaultProxy(await useSimulator(), { ratePerSecond: 2 });
  const names = await Promise.all(Array.from({ length: 30 }, () => errorName(sts.getCallerIdentity({}))));
  expect(new Set(names)).toEqual(new Set(["none", "Throttling"]));
  expect(await errorName(ssm.putParameter(put))).toBe("none");
});

test("a skewed clock fails a request until the SDK has adjusted to it", async () => {
  const { url, requests } = await useFaultProxy(await useSimulator(), { clockSkew: true });
  await withClients({ url }, { maxAttempts: 2 }).sts.getCallerIdentity({});
  expect(requests.map(({ fault }) => fault)).toEqual(["clock-skew", undefined]);
});

test("latency is added to a request", async () => {
  const { sts, requests } = await useFaultProxy(await useSimulator(), { latencyMs: 100 });
  await sts.getCallerIdentity({});
  expect(Date.now() - requests[0].time).toBeGreaterThan(90);
});
