import { expect, test } from "vitest";
import { didYouMean } from "../../src/core/words.ts";

test.each([
  ["wbe", " Did you mean web?"],
  ["pip", " Did you mean pipe?"],
  ["wrkr", " Did you mean worker?"],
  ["nope", ""],
  ["x", ""],
])("the suggestion for %s is %j", (typed, suggestion) => {
  expect(didYouMean(typed, ["web", "pipe", "worker"])).toBe(suggestion);
});
