import { printParseErrorCode, visit } from "jsonc-parser";
import {
  addEntry,
  type List,
  MAX_DEPTH,
  type Mapping,
  nestingError,
  type Scalar,
  type Source,
  type Syntax,
  syntaxError,
} from "./syntax.ts";

const CAUSES: Record<string, string> = {
  PropertyNameExpected: "a key in double quotes is expected, or the comma before this is one too many",
  ValueExpected: "a value is expected, or the comma before this is one too many",
  InvalidSymbol: "text must be in double quotes",
  InvalidCharacter: "a tab or control character in a string must be escaped",
  UnexpectedEndOfString: "a string is not closed on its line",
};

function causeOf(code: string): string {
  return CAUSES[code] ?? code.replace(/\B[A-Z]/g, " $&").toLowerCase();
}

export function readJson(source: Source): Syntax {
  const top: List = { kind: "list", offset: 0, items: [] };
  const open: (List | Mapping)[] = [top];
  let key: Scalar;

  function add(node: Syntax) {
    const parent = open.at(-1) ?? top;
    if (parent.kind === "list") parent.items.push(node);
    else addEntry(source, parent, key, node);
  }
  function begin(node: List | Mapping) {
    add(node);
    if (open.push(node) > MAX_DEPTH + 1) throw nestingError(source, node.offset);
  }

  visit(source.text, {
    onObjectBegin: (offset) => begin({ kind: "mapping", offset, entries: new Map() }),
    onArrayBegin: (offset) => begin({ kind: "list", offset, items: [] }),
    onObjectEnd: () => open.pop(),
    onArrayEnd: () => open.pop(),
    onObjectProperty(text, offset) {
      key = { kind: "scalar", offset, text, isPlain: false };
    },
    onLiteralValue(value, offset, length) {
      const isPlain = typeof value !== "string";
      add({
        kind: "scalar",
        offset,
        text: isPlain ? source.text.slice(offset, offset + length) : value,
        isPlain,
      });
    },
    onError(code, offset) {
      throw syntaxError(source, offset, `not valid JSON: ${causeOf(printParseErrorCode(code))}`);
    },
  });
  return top.items[0] ?? top;
}
