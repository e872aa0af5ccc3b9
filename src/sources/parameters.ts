import { isRecord } from "../core/data.ts";
import type { Json } from "../template/template.ts";
import { isListOfStrings, type Pair, pairsOfStrings, type Reject, readKeyValues } from "./key-values.ts";

/** Reads `--parameter-overrides` as `aws cloudformation deploy` does. */
export function readParameterOverrides(words: readonly string[]): Record<string, string> {
  return readKeyValues("--parameter-overrides", words, pairsOfJson);
}

const notText = (key: string) => `the value of parameter ${key} must be a string in double quotes.`;

function pairsOfJson(data: Json, reject: Reject): Pair[] {
  if (isListOfStrings(data)) return pairsOfStrings(data, reject);
  if (Array.isArray(data)) return data.map((item, index) => pairOfItem(item, index, reject));
  if (!isRecord(data) || !isRecord(data.Parameters))
    throw reject(
      [],
      'parameters must be {"Parameters":{"K":"V"}}, [{"ParameterKey":"K","ParameterValue":"V"}] or ["K=V"].',
    );
  return Object.entries(data.Parameters).map(([key, value]) => {
    if (typeof value !== "string") throw reject(["Parameters", key], notText(key));
    return [key, value];
  });
}

function pairOfItem(item: Json, index: number, reject: Reject): Pair {
  const { ParameterKey: key, ParameterValue: value, ...others } = isRecord(item) ? item : {};
  if ("UsePreviousValue" in others)
    throw reject([index], "UsePreviousValue is not accepted. Leave a parameter out to keep its value.");
  if (typeof key !== "string" || key === "" || value === undefined || Object.keys(others).length > 0)
    throw reject([index], "each item must have exactly the keys ParameterKey and ParameterValue.");
  if (typeof value !== "string") throw reject([index, "ParameterValue"], notText(key));
  return [key, value];
}

/** Reads the words of `--context`, or of the CDK CLI's `--parameters`. */
export function readWords(flag: string, words: readonly string[]): Record<string, string> {
  return readKeyValues(flag, words, pairsOfJson);
}
