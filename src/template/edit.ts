import type { Document } from "./parse.ts";
import { childOf, type Mapping, type Path, type Scalar, type Syntax } from "./syntax.ts";
import type { Json } from "./template.ts";
import { writeDocument } from "./write.ts";

export interface Edit {
  /** Keys and list indexes from the root, as in the plain data. Mappings on the way are made where there are none. */
  path: readonly [...string[], string];
  /** Left out, the key is removed. */
  value?: Syntax;
}

/** The one way in which a template is changed. Whatever no edit names keeps its value and its type. */
export function editedBody(document: Document, edits: readonly Edit[]): string {
  const copies = new Set<Syntax | undefined>();

  // Aliases share nodes, so a mapping is copied before its first change.
  function edited(node: Syntax | undefined, [name = "", ...rest]: readonly string[], value?: Syntax): Syntax {
    if (node?.tag && name === `Fn::${node.tag}`) {
      return { ...edited({ ...node, tag: undefined }, rest, value), tag: node.tag };
    }
    if (node?.kind === "list" && /^\d+$/.test(name) && rest.length > 0) {
      return { ...node, items: node.items.with(Number(name), edited(node.items[Number(name)], rest, value)) };
    }
    const entries = node?.kind === "mapping" ? node.entries : undefined;
    const mapping = copies.has(node) ? (node as Mapping) : mappingOf(entries);
    copies.add(mapping);
    const entry = mapping.entries.get(name);
    const next = rest.length > 0 ? edited(entry?.value, rest, value) : value;
    if (next) mapping.entries.set(name, { key: entry?.key ?? scalarOf(name), value: next });
    else mapping.entries.delete(name);
    return mapping;
  }

  const root = edits.reduce<Syntax>((node, { path, value }) => edited(node, path, value), document.root);
  return writeDocument({ ...document, root });
}

export function nodeAt({ root }: Document, path: Path): Syntax | undefined {
  return path.reduce<Syntax | undefined>(childOf, root);
}

export function syntaxOf(data: Json): Syntax {
  if (typeof data !== "object" || data === null) return scalarOf(data);
  if (Array.isArray(data)) return { kind: "list", offset: 0, items: data.map(syntaxOf) };
  return mappingOf(
    Object.entries(data).map(([name, item]) => [name, { key: scalarOf(name), value: syntaxOf(item) }]),
  );
}

function scalarOf(value: string | number | boolean | null): Scalar {
  return { kind: "scalar", offset: 0, text: String(value), isPlain: typeof value !== "string" };
}

function mappingOf(entries?: Iterable<[string, { key: Scalar; value: Syntax }]>): Mapping {
  return { kind: "mapping", offset: 0, entries: new Map(entries) };
}

/** Drops outputs, and the section with the last of them: CloudFormation rejects an empty one. */
export function outputRemovals(document: Document, names: ReadonlySet<string>): Edit[] {
  const outputs = nodeAt(document, ["Outputs"]);
  if (outputs?.kind !== "mapping" || names.size === 0) return [];
  if ([...outputs.entries.keys()].every((name) => names.has(name))) return [{ path: ["Outputs"] }];
  return [...names].map((name) => ({ path: ["Outputs", name] }));
}
