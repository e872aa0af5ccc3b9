import { own } from "../core/data.ts";
import { resolveStatic, type StaticScope } from "./evaluate.ts";
import type { Resource } from "./template.ts";
import { effectiveDeletionPolicy, getsSnapshot } from "./type-facts.ts";

interface RemovalPolicies {
  /** Absent when only AWS can work it out. */
  deployed: string | undefined;
  /** The policy that deletes this very resource and keeps the most of it. */
  gentlest: "Snapshot" | "Delete";
}

export function removalPoliciesOf(scope: StaticScope, logicalId: string): RemovalPolicies {
  const resource = withStaticValues(own(scope.template.Resources, logicalId) ?? { Type: "" }, scope);
  return {
    deployed: resolveStatic(effectiveDeletionPolicy(resource), scope)?.toString(),
    gentlest: getsSnapshot(resource) ? "Snapshot" : "Delete",
  };
}

/** Whether a database is a replica, or which engine it runs, is often a matter of parameters. */
function withStaticValues(resource: Resource, scope: StaticScope): Resource {
  const properties = Object.entries(resource.Properties ?? {}).flatMap(([name, written]) => {
    const value = resolveStatic(written, scope);
    return value === null ? [] : [[name, value ?? written]];
  });
  return { ...resource, Properties: Object.fromEntries(properties) };
}
