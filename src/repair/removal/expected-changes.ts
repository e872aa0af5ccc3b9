import { isDeepStrictEqual } from "node:util";
import type { ChangeDetail, ResourceChange } from "../../aws/change-sets/change-set.ts";
import type { LiveResource } from "../../aws/stacks.ts";
import { own } from "../../core/data.ts";
import { propertiesOf } from "../../diagnosis/plan/property-changes.ts";
import { diffProperties, type PropertyChange } from "../../template/diff.ts";
import { callOf, isResourceEnabled, type StaticScope } from "../../template/evaluate.ts";
import { resourcesOf } from "../../template/template.ts";
import { typeFacts } from "../../template/type-facts.ts";

interface Scopes {
  before: StaticScope;
  after: StaticScope;
}

/**
 * What the converge's change set will say, as far as the two templates show it. The real one cannot be made until
 * the targets are gone. What only comes back under its old name is left out, since the removal frees that name.
 */
export function expectedChanges(
  scopes: Scopes,
  staying: LiveResource[],
  leaving: string[],
): ResourceChange[] {
  const { before, after } = scopes;
  const stays = new Set(staying.map(({ logicalId }) => logicalId));
  const added = [...resourcesOf(after.template)].flatMap(([logicalId, { Type }]) => {
    const nameIn = (scope: StaticScope) =>
      own(propertiesOf(scope, logicalId), typeFacts(Type).nameProperty ?? "");
    const comesBack = leaving.includes(logicalId) && isDeepStrictEqual(nameIn(before), nameIn(after));
    if (stays.has(logicalId) || comesBack || !isResourceEnabled(logicalId, after)) return [];
    return { logicalId, path: logicalId, resourceType: Type, action: "Add", details: [] };
  });
  return [...added, ...staying.flatMap((resource) => changeOf(resource, scopes) ?? [])];
}

function changeOf(
  { logicalId, resourceType, physicalId }: LiveResource,
  { before, after }: Scopes,
): ResourceChange | undefined {
  const place = { logicalId, path: logicalId, resourceType, physicalId };
  if (isResourceEnabled(logicalId, after) === false) return { ...place, action: "Remove", details: [] };
  const differences = diffProperties(propertiesOf(before, logicalId), propertiesOf(after, logicalId));
  if (differences.length === 0) return undefined;
  const details = differences.map((difference) => detailOf(resourceType, difference));
  const replaces = details.some(({ requiresRecreation }) => requiresRecreation === "Always");
  return { ...place, action: "Modify", replacement: replaces ? "True" : "False", details };
}

function detailOf(resourceType: string, { property, before, after }: PropertyChange): ChangeDetail {
  return {
    attribute: "Properties",
    name: property,
    requiresRecreation: typeFacts(resourceType).replacedBy.includes(property) ? "Always" : "Never",
    // A function that only AWS can work out may give the same value.
    isDynamic: [before, after].some((value) => callOf(value) || String(value).includes("{{resolve:")),
  };
}
