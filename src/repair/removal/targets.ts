import type { Aws } from "../../aws/client/connection.ts";
import { NESTED_STACK } from "../../aws/stack-status.ts";
import { type LiveResource, listResources } from "../../aws/stacks.ts";
import { invalid } from "../../core/errors.ts";
import { didYouMean } from "../../core/words.ts";
import { resourcesOf, type Template } from "../../template/template.ts";
import { insideNestedStack, type Session } from "../engine/session.ts";

/** Reads each name as a logical id, or as a construct path with or without its `/Resource`. Others stay as they are. */
export function toLogicalIds({ given }: Session, template: Template, names: readonly string[]): string[] {
  const resources = resourcesOf(template);
  const paths = [...resources].map(([id, { Metadata }]) => {
    const path = given?.constructPaths?.get(id) ?? Metadata?.["aws:cdk:path"];
    return { id, path: typeof path === "string" ? path.replace(/^\//, "") : "" };
  });
  return names.map((name) => {
    if (resources.has(name)) return name;
    const wanted = name.replace(/^\//, "");
    const spellings = (path: string) => [path, path.replace(/\/(Resource|Default)$/, "")];
    const whole = paths.filter(({ path }) => spellings(path).includes(wanted));
    const inStack = paths.filter(({ path }) => spellings(path.replace(/^[^/]*\//, "")).includes(wanted));
    const [match, another] = whole.length > 0 ? whole : inStack;
    return match && !another ? match.id : name;
  });
}

export async function requireInStack(aws: Aws, stackName: string, live: LiveResource[], targets: string[]) {
  const ids = live.map(({ logicalId }) => logicalId);
  const missing = targets.find((target) => !ids.includes(target));
  if (missing === undefined) return;
  const holder = await nestedHolder(aws, live, missing);
  if (holder) throw insideNestedStack(`${missing} is inside the nested stack ${holder}.`);
  throw invalid("NO_SUCH_RESOURCE", `${stackName} has no resource ${missing}.${didYouMean(missing, ids)}`);
}

async function nestedHolder(
  aws: Aws,
  resources: LiveResource[],
  target: string,
): Promise<string | undefined> {
  for (const { logicalId, resourceType, physicalId } of resources) {
    if (resourceType !== NESTED_STACK || !physicalId) continue;
    if (target.split(/[./]/)[0] === logicalId) return logicalId;
    const inside = await listResources(aws, physicalId);
    if (
      inside.some((resource) => resource.logicalId === target) ||
      (await nestedHolder(aws, inside, target))
    ) {
      return logicalId;
    }
  }
  return undefined;
}
