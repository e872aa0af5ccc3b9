import fc from "fast-check";
import { expect, test } from "vitest";
import { diffProperties } from "../../src/template/diff.ts";

const env = (...pairs) => [{ Name: "web", Env: pairs.map(([Name, Value]) => ({ Name, Value })) }];

test.each([
  ["a value", { a: 1, b: 2 }, { b: 3, a: 1 }, [{ path: "P.b", before: 2, after: 3 }]],
  [
    "a new and a dropped key",
    { a: 1 },
    { constructor: 1 },
    [
      { path: "P.a", before: 1 },
      { path: "P.constructor", after: 1 },
    ],
  ],
  ["a number and its text", 80, "80", []],
  [
    "a function, whole",
    { Ref: "A" },
    { Ref: "B" },
    [{ path: "P", before: { Ref: "A" }, after: { Ref: "B" } }],
  ],
  ["an insertion, alone", ["a", "b"], ["x", "a", "b"], [{ path: "P[0]", after: "x" }]],
  ["an item edited in place", [1, { a: 1 }], [1, { a: 2 }], [{ path: "P[1].a", before: 1, after: 2 }]],
  [
    "a new order, whole",
    ["a", "b"],
    ["b", "a", "c"],
    [{ path: "P", before: ["a", "b"], after: ["b", "a", "c"] }],
  ],
  [
    "items by name",
    env(["PORT", 80]),
    env(["MODE", "x"], ["PORT", 81]),
    [
      { path: "P[web].Env[PORT].Value", before: 80, after: 81 },
      { path: "P[web].Env[MODE]", after: { Name: "MODE", Value: "x" } },
    ],
  ],
])("a diff shows %s", (_, before, after, changes) => {
  expect(diffProperties({ P: before }, { P: after })).toStrictEqual(
    changes.map((change) => ({ property: "P", ...change })),
  );
});

test("a diff is empty exactly when the values are equal", () => {
  const leaf = fc.constantFrom(
    "a",
    "b",
    { Name: "a" },
    { Name: "b" },
    { Name: "a", Value: "b" },
    { Ref: "a" },
  );
  const value = fc.array(fc.oneof(leaf, fc.array(leaf, { maxLength: 2 })), { maxLength: 3 });
  fc.assert(
    fc.property(value, value, (before, after) => {
      const isEqual = JSON.stringify(before) === JSON.stringify(after);
      expect(diffProperties({ P: before }, { P: after }).length === 0).toBe(isEqual);
      expect(diffProperties({ P: before }, { P: structuredClone(before) })).toEqual([]);
    }),
    { seed: 2027, numRuns: 1000 },
  );
});
