import { type Document, isMap, isNode, isScalar, LineCounter, parseDocument } from "yaml";
import { invalid, messageOf } from "../core/errors.ts";
import { readText } from "../core/read-text.ts";
import { checkScenario } from "./check-scenario.ts";
import type { Scenario } from "./scenario.ts";

const MAX_BYTES = 1024 * 1024;

/** Reads a YAML or JSON scenario file. */
export function readScenario(file: string): Scenario {
  const lineCounter = new LineCounter();
  const document = parseDocument(readText(file, MAX_BYTES), {
    lineCounter,
    prettyErrors: false,
    stringKeys: true,
  });
  const placeAt = (offset: number) => {
    const { line, col } = lineCounter.linePos(offset);
    return `${file}:${line}:${col}`;
  };
  const [error] = document.errors;
  if (error) throw invalid("SCENARIO_INVALID", `${placeAt(error.pos[0])}: ${error.message}.`);
  return checkScenario(dataOf(document, file), (path) => placeAt(offsetOf(document, path)));
}

function dataOf(document: Document, file: string): unknown {
  try {
    return document.toJS() ?? {};
  } catch (error) {
    throw invalid("SCENARIO_INVALID", `${file}: ${messageOf(error)}.`);
  }
}

/** Where the last key of `path` is written, or failing that the nearest thing around it. */
function offsetOf(document: Document, path: PropertyKey[]): number {
  if (path.length === 0) return 0;
  const parent = document.getIn(path.slice(0, -1), true);
  const node = isMap(parent)
    ? parent.items.find(({ key }) => isScalar(key) && key.value === path.at(-1))?.key
    : document.getIn(path, true);
  return (isNode(node) ? node.range?.[0] : undefined) ?? offsetOf(document, path.slice(0, -1));
}
