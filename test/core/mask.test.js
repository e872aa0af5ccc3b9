import fc from "fast-check";
import { expect, test } from "vitest";
import { createMasker } from "../../src/core/mask.ts";

test.each([
  ["postgres://app:hunter2@db:5432/shop", "postgres://app:****@db:5432/shop"],
  ["redis://:p@ss@cache", "redis://:****@cache"],
  ["DB_PASSWORD=hunter2 PORT=80", "DB_PASSWORD=**** PORT=80"],
  ['{"apiKey": "two words"}', '{"apiKey": "****"}'],
  ["SECRET_KEY=abc DB_PASS=def Server=x;Pwd=ghi;", "SECRET_KEY=**** DB_PASS=**** Server=x;Pwd=****;"],
  [`key sk-proj-${"aB3".repeat(16)}`, "key ****"],
  ["password: hunter2", "password: ****"],
  ["Authorization: Bearer abc123def456", "Authorization: Bearer ****"],
  [`key AKIA${"A".repeat(16)} used`, "key **** used"],
])("the secret in %s is recognised", (text, masked) => {
  expect(createMasker().mask(text)).toBe(masked);
});

test.each([
  "unable to retrieve secret: access denied",
  "arn:aws:secretsmanager:us-east-1:123456789012:secret:db-AbC123",
  "Error: DATABASE_URL is not set",
  "DB_PASSWORD=undefined",
  "Unexpected token: '<'",
  "(RequestToken: 5d0c1f0a-9be3, HandlerErrorCode: NotFound)",
  "stackwright watch sk-production-web-backend",
  "CloudFormation rejected api-token: 1 validation error detected",
  "https://example.com:8443/path",
])("%s is left alone", (text) => {
  expect(createMasker().mask(text)).toBe(text);
});

test("a short secret is masked as a word and not inside other names", () => {
  const masker = createMasker();
  masker.add("app");
  expect(masker.mask({ reason: "user app in my-app", status: "app" })).toEqual({
    reason: "user **** in my-app",
    status: "app",
  });
});

test.each([
  ["one that overlaps another", ["abcdefgh12", "12345678zz"], "is abcdefgh12345678zz!", "is ****!"],
  ["a short one with a digit", ["hunter2"], "pw_hunter2", "pw_****"],
  ["a huge one", ["é x".repeat(20_000)], `is ${"é x".repeat(20_000)}`, "is ****"],
  ["one inside a public name", ["wordpress"], "wordpress in wordpress-prod", "**** in wordpress-prod"],
])("a known secret is masked where it counts: %s", (_, secrets, text, masked) => {
  const masker = createMasker();
  masker.spare("wordpress-prod");
  for (const secret of secrets) masker.add(secret);
  expect(masker.mask(text)).toBe(masked);
});

test("of a container's variables, only those that hold a secret are masked", () => {
  const masker = createMasker();
  const variables = { API_TOKEN: "a-long-value", MAX_TOKENS: "100", SECRET_NAME: "prod/database" };
  masker.addVariables(Object.entries(variables));
  expect(masker.mask(Object.values(variables))).toEqual(["****", "100", "prod/database"]);
});

test("a known secret never survives, plain or inside JSON", () => {
  const secrets = fc
    .string({ minLength: 8 })
    .filter((text) => text.trim().length >= 8 && !text.includes("*"));
  const property = fc.property(secrets, fc.string(), (secret, around) => {
    const masker = createMasker();
    masker.add(secret);
    expect(masker.mask(`${around}${secret}${around}`)).not.toContain(secret);
    expect(masker.mask(JSON.stringify([secret]))).toBe('["****"]');
  });
  fc.assert(property, { seed: 1 });
});
