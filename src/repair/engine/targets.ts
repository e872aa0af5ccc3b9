import type { Aws } from "../../aws/client/connection.ts";
import { NESTED_STACK } from "../../aws/stack-status.ts";
import { type LiveResource, listResources } from "../../aws/stacks.ts";
import { own } from "../../core/data.ts";
import { invalid } from "../../core/errors.ts";
import { didYouMean } from "../../core/words.ts";
import { resourcesOf, type Template } from "../../template/template.ts";
import { insideNestedStack, type Session } from "./session.ts";

/** Each resource's construct path, with and without its `/Resource`: from the app's root, and from the stack. */
function constructPathsOf({ given }: Session, template: Template) {
  const spellings = (path: string) => [path, path.replace(/\/(Resource|Default)$/, "")];
  return [...resourcesOf(template)].flatMap(([id, { Metadata }]) => {
    const written = given?.constructPaths?.get(id) ?? Metadata?.["aws:cdk:path"];
    if (typeof written !== "string") return [];
    const path = written.replace(/^\//, "");
    return { id, whole: spellings(path), inStack: spellings(path.replace(/^[^/]*\//, "")) };
  });
}

/** Reads each name as a logical id, or as a construct path. Others stay as they are. */
export function toLogicalIds(session: Session, template: Template, names: readonly string[]): string[] {
  const paths = constructPathsOf(session, template);
  return names.map((name) => {
    if (own(template.Resources, name)) return name;
    const wanted = name.replace(/^\//, "");
    const exact = paths.filter(({ whole }) => whole.includes(wanted));
    const [match, another] =
      exact.length > 0 ? exact : paths.filter(({ inStack }) => inStack.includes(wanted));
    return match && !another ? match.id : name;
  });
}

export function suggestTarget(session: Session, template: Template, typed: string): string {
  const paths = constructPathsOf(session, template).flatMap(({ whole, inStack }) => [...whole, ...inStack]);
  return didYouMean(typed, [...Object.keys(template.Resources), ...paths]);
}

export async function requireInStack(
  session: Session,
  template: Template,
  live: LiveResource[],
  targets: string[],
) {
  const missing = targets.find((target) => !live.some(({ logicalId }) => logicalId === target));
  if (missing === undefined) return;
  const outerPaths = [...missing.matchAll(/[./]/g)].map(({ index }) => missing.slice(0, index));
  const names = [missing, ...toLogicalIds(session, template, outerPaths)];
  const holder = await nestedHolder(session.context.aws, live, names);
  if (holder) throw insideNestedStack(`${missing} is inside the nested stack ${holder}.`);
  const condition = own(template.Resources, missing)?.Condition;
  const hint = condition
    ? ` Its condition ${condition} keeps it out.`
    : suggestTarget(session, template, missing);
  throw invalid("NO_SUCH_RESOURCE", `${session.stackName} has no resource ${missing}.${hint}`);
}

/** The nested stack that has one of these names, or that holds a resource of the first at any depth. */
async function nestedHolder(
  aws: Aws,
  resources: LiveResource[],
  names: string[],
): Promise<string | undefined> {
  for (const { logicalId, resourceType, physicalId } of resources) {
    if (resourceType !== NESTED_STACK || !physicalId) continue;
    if (names.includes(logicalId)) return logicalId;
    const inside = await listResources(aws, physicalId);
    if (inside.some((one) => one.logicalId === names[0]) || (await nestedHolder(aws, inside, names)))
      return logicalId;
  }
  return undefined;
}
