import type { StackDefinition } from "../definition.ts";
import type { Stack } from "../state/evidence.ts";
import { stackFileIn } from "../state/site.ts";
import { loadStackFile } from "./load.ts";
import { resolveStack } from "./resolve.ts";

/** The stack as its file and its pins now define it, unless the file has gone. */
export function currentDefinition({ site, journal }: Stack): StackDefinition | undefined {
  return stackFileIn(site.root) ? resolveStack(loadStackFile(site.root), journal) : undefined;
}
