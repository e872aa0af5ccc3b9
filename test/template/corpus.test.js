import { describe, expect, test } from "vitest";
import { readTemplateFile } from "../../src/sources/template-file.ts";
import { listReferences } from "../../src/template/references.ts";
import { resourcesOf } from "../../src/template/template.ts";
import { TEST_DATA } from "../support/files.js";
import { corpus } from "./corpus.js";

const sorted = (edges) => [...new Set(edges.map((edge) => edge.join(" ")))].sort();

describe.skipIf(!TEST_DATA)("the corpus", () => {
  test("every template is accepted, and has the resources and references that cfn-lint finds", () => {
    for (const { name, path, resources, edges, outputEdges } of corpus()) {
      const { template } = readTemplateFile(path);
      const types = [...resourcesOf(template)].map(([logicalId, { Type }]) => [logicalId, Type]);
      expect.soft(Object.fromEntries(types), name).toEqual(resources);

      // cfn-lint does not look inside loops.
      const references = listReferences(template).filter(({ from }) => !from.startsWith("Fn::ForEach"));
      const edgesIn = (wanted) =>
        references.filter(({ section }) => section === wanted).map(({ from, to, kind }) => [from, to, kind]);
      expect.soft(sorted(edgesIn("Resources")), name).toEqual(sorted(edges));
      expect.soft(sorted(edgesIn("Outputs")), name).toEqual(sorted(outputEdges));
    }
  });
});
