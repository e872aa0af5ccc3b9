import fc from "fast-check";
import { expect, test } from "vitest";
import { readParameterOverrides } from "../../src/sources/parameters.ts";
import { readTags } from "../../src/sources/tags.ts";
import { tempFile } from "../support/files.js";
import { errorOf } from "../template/support.js";

const SHAPES = [
  (pairs) => pairs.map(([ParameterKey, ParameterValue]) => ({ ParameterKey, ParameterValue })),
  (pairs) => ({ Parameters: Object.fromEntries(pairs), Tags: { Ignored: 1 } }),
  (pairs) => pairs.map((pair) => pair.join("=")),
];

test("words split at the first equals sign, and the last of a key counts", () => {
  const words = ["A=1", 'B=x=y, "z" ', "C=", "A=[2]", "D=file://x"];
  const expected = { A: "[2]", B: 'x=y, "z" ', C: "", D: "file://x" };
  expect(readParameterOverrides(words)).toEqual(expected);
  expect(readTags(words)).toEqual(expected);
  expect(readTags([JSON.stringify(words)])).toEqual(expected);
  expect(readTags([])).toEqual({});
});

test("every syntax gives the same parameters", () => {
  const key = fc.constantFrom("A", "Size2", "__proto__", "constructor");
  fc.assert(
    fc.property(fc.array(fc.tuple(key, fc.string({ unit: "grapheme" }))), (pairs) => {
      const forms = [SHAPES[2](pairs), ...SHAPES.map((shape) => [JSON.stringify(shape(pairs))])];
      for (const words of forms)
        expect(Object.entries(readParameterOverrides(words))).toEqual([...new Map(pairs)]);
    }),
    { seed: 2027 },
  );
});

test.each(SHAPES)("a file from PowerShell reads as a clean one (%#)", (shape) => {
  const text = JSON.stringify(shape([["Name", "café"]]), null, "\t").replaceAll("\n", " \r\n");
  const path = tempFile("parameters.json", Buffer.from(`\uFEFF${text}\r\n`, "utf16le"));
  expect(readParameterOverrides([`file://${path}`])).toEqual({ Name: "café" });
});

test.each([
  [["A=correct", "hunter2"], /Word 2 of --parameter-overrides/],
  [["=hunter2"], /Word 1/],
  [['["A=hunter2"]', "B=1"], /alone/],
  [['["hunter2"]'], /:1:2: this item is not of the form/],
  [['{"A":"hunter2"}'], /must be \{"Parameters"/],
  [['{"Parameters":{"A":["hunter2"]}}'], /parameter A must be a string/],
  [['[{"ParameterKey":"A","ParameterValue":1}]'], /parameter A must be a string/],
  [['[{"ParameterKey":"A","UsePreviousValue":true}]'], /Leave a parameter out/],
  [['[{"ParameterKey":"A","Value":"hunter2"}]'], /exactly the keys/],
  [["[{ParameterKey:hunter2}]"], /:1:3: not valid JSON/],
  [["file://absent.json"], /absent.json: there is no such file/],
])("%j is rejected without its values", (words, message) => {
  const error = errorOf(() => readParameterOverrides(words));
  expect(error).toMatchObject({ outcome: "invalid", message: expect.stringMatching(message) });
  expect(error.message).not.toContain("hunter2");
});

test.each(["A=hunter2\n", "A: hunter2\n", ""])("a file holding %j is rejected as not JSON", (text) => {
  const { message } = errorOf(() => readParameterOverrides([`file://${tempFile("p.env", text)}`]));
  expect(message).toMatch(/p\.env:1:1: not valid JSON.*not YAML or \.env/);
  expect(message).not.toContain("hunter2");
});

test("tags as objects are rejected with the shape that works", () => {
  expect(() => readTags(['[{"Key":"A","Value":"1"}]'])).toThrow('["Team=shop"]');
});

test.each([
  [readParameterOverrides, "ParameterKey=Size,ParameterValue=7", "Write Name=Value"],
  [readParameterOverrides, "ParameterKey=Size,UsePreviousValue=true", "Write Name=Value"],
  [readTags, "Key=team,Value=shop", "Write Name=Value"],
  [readParameterOverrides, "prod.json", "file://"],
])("a word in another command's form is explained (%#)", (read, word, advice) => {
  expect(errorOf(() => read([word])).message).toContain(advice);
});
