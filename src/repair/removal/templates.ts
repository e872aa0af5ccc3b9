import { REPAIR_MARKER } from "../../diagnosis/open-repair.ts";
import { deriveRemovalTemplate } from "../../template/removal.ts";
import { type DeletionPolicy, setDeletionPolicies, setOutput } from "../../template/repair-edits.ts";
import { carryingKey } from "../journal/kept-text.ts";
import type { Leaving, RemovalRecord } from "../journal/record.ts";

type Plan = Pick<RemovalRecord, "id" | "repair" | "stackName" | "resources" | "dormant">;

export const idsOf = (resources: Array<{ logicalId: string }>) => resources.map(({ logicalId }) => logicalId);

export const targetsOf = ({ resources }: Pick<Plan, "resources">) =>
  idsOf(resources.filter(({ isTarget }) => isTarget));

export const snapshotted = ({ resources }: Pick<Plan, "resources">) =>
  resources.filter(({ fate }) => fate === "Snapshot");

export const needsFlip = ({ flippedFrom }: Leaving) => flippedFrom !== undefined;

export const flippedIds = ({ resources }: Pick<Plan, "resources">) => idsOf(resources.filter(needsFlip));

export function flipBody(plan: Plan, base: string, key: string): string {
  const flips = plan.resources
    .filter(needsFlip)
    .map(({ logicalId, fate }) => [logicalId, fate as DeletionPolicy]);
  return carryingKey(setDeletionPolicies(base, Object.fromEntries(flips), plan.id), key);
}

/** A recreate's removal says on the stack itself that it is half done, so that no machine deploys over it. */
export function removalOf(plan: Plan, base: string, key: string): { body: string; placeholder?: string } {
  const targets = targetsOf(plan);
  const { removalTemplateBody, placeholder } = deriveRemovalTemplate(
    base,
    [...targets, ...plan.dormant],
    plan.stackName,
  );
  if (plan.repair === "forget") return { body: removalTemplateBody, placeholder };
  const marked = setOutput(removalTemplateBody, REPAIR_MARKER, `recreate ${targets.join(",")}`);
  return { body: carryingKey(marked, key), placeholder };
}
