import type { Member } from "./run-stacks.ts";

/** What `allowDataLoss` names in one stack: `Stack/LogicalId`, a construct path, or an id in whichever stack. */
export function allowancesFor(
  { artifact, name: stack, constructPaths }: Member,
  names: string[] = [],
): string[] {
  if (names.length === 0) return [];
  const constructs = [...constructPaths()];
  // Not the CloudFormation name, which a stack in another region or account may share.
  const prefixes = [`${artifact.hierarchicalId}/`, `${stack}/`];
  return names.map((name) => {
    const construct = name.replace(/^\/|\/Resource$/g, "");
    const prefix = prefixes.find((start) => name.startsWith(start)) ?? "";
    return constructs.find(([, path]) => path === construct)?.[0] ?? name.slice(prefix.length);
  });
}
