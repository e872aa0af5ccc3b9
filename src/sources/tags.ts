import { isListOfStrings, pairsOfStrings, readKeyValues } from "./key-values.ts";

/** Reads `--tags` as `aws cloudformation deploy` does. */
export function readTags(words: readonly string[]): Record<string, string> {
  return readKeyValues("--tags", words, (data, reject) => {
    if (!isListOfStrings(data)) throw reject([], 'tags must be a list of strings, such as ["Team=shop"].');
    return pairsOfStrings(data, reject);
  });
}
