import { readFileSync } from "node:fs";
import { join } from "node:path";
import { TEST_DATA } from "../support/files.js";

/** Each corpus template, with the resources and references that cfn-lint found in it. */
export function corpus() {
  const expected = JSON.parse(readFileSync(join(TEST_DATA, "corpus/references.json"), "utf8"));
  return Object.entries(expected).map(([name, facts]) => {
    const path = join(TEST_DATA, "corpus/templates", name.replace("/", "+").replace(":", "/"));
    return { name, path, text: readFileSync(path, "utf8"), ...facts };
  });
}
