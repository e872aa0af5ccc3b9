import { type ChangeSet, type ResourceChange, realChanges } from "../aws/change-sets/change-set.ts";
import type { Aws } from "../aws/client/connection.ts";
import { readDeployedTemplate } from "../aws/deployed-template.ts";
import { NESTED_STACK } from "../aws/stack-status.ts";
import { isRecord } from "../core/data.ts";
import { callOf } from "../template/evaluate.ts";
import { type Ripples, ripplesFrom } from "../template/ripples.ts";
import { type Resource, resourcesOf } from "../template/template.ts";

/** Resources of one nested stack whose fate its change set cannot know. */
export interface Doubt {
  stackId: string;
  path: string;
  logicalIds: string[];
}

/**
 * AWS plans a nested stack with a guess for each parameter that follows a changing resource. This finds what the
 * real value may replace or drop. `guessed` names the parameters of this stack that are guesses themselves.
 */
export async function findDoubts(
  aws: Aws,
  changeSet: ChangeSet,
  path = "",
  guessed: string[] = [],
): Promise<Doubt[]> {
  const { id, stackId, parameters, state } = changeSet;
  const changing = new Set(realChanges(changeSet).map(({ logicalId }) => logicalId));
  const causesOf = ({ details }: ResourceChange) =>
    details.map(({ causedBy = "" }) => causedBy.split(".")[0] ?? "").filter((cause) => changing.has(cause));
  const inPlaceFor = ({ details }: ResourceChange) =>
    changeSet.changes
      .filter((change) => change.action === "Modify" && change.replacement === "False")
      .map(({ logicalId }) => logicalId)
      .filter((logicalId) => !details.some(({ causedBy }) => causedBy === logicalId));
  const children = changeSet.changes.filter(({ action }) => action === "Modify").filter(hasNested);
  if (guessed.length === 0 && children.every((child) => causesOf(child).length === 0))
    return (await Promise.all(children.map((child) => findDoubts(aws, child.nested, child.path)))).flat();

  const { template } = await readDeployedTemplate(
    aws,
    stackId,
    parameters,
    state === "ready" ? id : undefined,
  );
  const ripples = ripplesFrom(template, guessed);
  const isUnplanned = (logicalId: string) => !children.some((child) => child.logicalId === logicalId);
  const logicalIds = [...resourcesOf(template)]
    .filter(
      ([logicalId, { Type, Properties }]) =>
        ripples.unseats(logicalId) ||
        (Type === NESTED_STACK &&
          ripples.reaches(isUnplanned(logicalId) ? Properties : Properties?.TemplateURL)),
    )
    .map(([logicalId]) => logicalId);
  const deeper = children.map((child) => {
    const passed = ripplesFrom(template, [...guessed, ...causesOf(child)], inPlaceFor(child));
    const keys = keysReached(passed, template.Resources[child.logicalId], child.nested);
    return findDoubts(aws, child.nested, child.path, keys);
  });
  return [
    ...(logicalIds.length > 0 ? [{ stackId, path, logicalIds }] : []),
    ...(await Promise.all(deeper)).flat(),
  ];
}

const hasNested = (change: ResourceChange): change is ResourceChange & { nested: ChangeSet } =>
  change.nested !== undefined;

function keysReached({ reaches }: Ripples, resource: Resource | undefined, nested: ChangeSet): string[] {
  const passed = resource?.Properties?.Parameters;
  if (isRecord(passed) && !callOf(passed)) return Object.keys(passed).filter((key) => reaches(passed[key]));
  return reaches(passed) ? nested.parameters.map(({ key }) => key) : [];
}
