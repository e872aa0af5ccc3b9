import fc from "fast-check";
import { expect, test } from "vitest";
import { createMasker } from "../../src/core/mask.ts";

test.each([
  ["postgres://app:hunter2@db:5432/shop", "postgres://app:****@db:5432/shop"],
  ["redis://:p@ss@cache", "redis://:****@cache"],
  ["DB_PASSWORD=hunter2 PORT=80", "DB_PASSWORD=**** PORT=80"],
  ['{"apiKey": "two words"}', '{"apiKey": "****"}'],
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
