import { scopeOf } from "../../aws/deployed-template.ts";
import { listResources } from "../../aws/stacks.ts";
import { failed, refused } from "../../core/errors.ts";
import { namesAnd } from "../../core/words.ts";
import { probeAll, probeResource } from "../../diagnosis/probe.ts";
import { parseLiveTemplate } from "../../template/parse.ts";
import { typeFacts } from "../../template/type-facts.ts";
import type { Run } from "../engine/run.ts";
import type { RemovalRecord } from "../journal/record.ts";
import { convergeInput } from "./converge.ts";
import { allowancesOf, requireDeployable } from "./converge-guards.ts";
import { requireDeletable, requireNoDataInside } from "./guards.ts";
import { requireNoLostRelease } from "./lost-release.ts";
import { opened, type Position } from "./position.ts";
import { scopeAfter, sourceDigest } from "./restoring.ts";
import { idsOf, targetsOf } from "./templates.ts";

// A question or a crash can put hours between pre-flight and the removal. These look again at what the stack's own
// template cannot vouch for.

type RemovalRun = Run<RemovalRecord>;

const baseScope = ({ record }: RemovalRun, position: Position) =>
  scopeOf(parseLiveTemplate(opened(record.base, position)), position.stack.id, position.stack.parameters);

/** A resume can bring another template or other parameters than pre-flight saw, or lack the ones that it did. */
export async function recheckConverge(run: RemovalRun, position: Position): Promise<void> {
  const { session, record } = run;
  const mayDiffer = session.given || session.options.parameters || record.given?.parameterKeys.length;
  if (!mayDiffer || record.repair !== "recreate" || session.open.length === 0) return;
  const input = convergeInput(run, position);
  const { stack } = position;
  const leavingIds = idsOf(record.resources);
  const live = await listResources(session.context.aws, stack.id);
  const staying = live.filter(({ logicalId }) => !leavingIds.includes(logicalId));
  const allowing = { ...session, options: { ...session.options, ...allowancesOf(run) } };
  const before = baseScope(run, position);
  const targets = targetsOf(record);
  await requireNoLostRelease(allowing, {
    stack,
    deployed: before,
    revised: input,
    resources: record.resources,
    targets,
  });
  await requireDeployable(allowing, { input, stack, before, targets, leavingIds, staying });
  const resources = record.resources.map((one) => {
    const older = one.fate === "Snapshot" && sourceDigest(scopeAfter(stack, input), one);
    return older ? { ...one, olderSources: [...(one.olderSources ?? []), older] } : one;
  });
  await run.save({ resources });
}

export async function recheckResources(run: RemovalRun, position: Position): Promise<void> {
  await Promise.all([
    requireStillDead(run),
    requireStillDeletable(run, position),
    requireNoDataInside(run.session.context.aws, run.record.resources),
  ]);
}

async function requireStillDeletable(run: RemovalRun, position: Position): Promise<void> {
  const { aws } = run.session.context;
  const protectable = run.record.resources.filter(
    ({ fate, resourceType }) =>
      (fate === "Delete" || fate === "Snapshot") && typeFacts(resourceType).deletionProtectionProperty,
  );
  if (protectable.length === 0) return;
  const probes = protectable.map(async (one) => [one.logicalId, await probeResource(aws, one)] as const);
  requireDeletable(protectable, baseScope(run, position), new Map(await Promise.all(probes)));
}

/** A dead target got no flip and no snapshot. If its name has come back to life, the removal would delete that. */
async function requireStillDead({ record, session }: RemovalRun): Promise<void> {
  const dead = record.resources.filter(({ fate }) => fate === "Dead");
  const { present, unknown } = await probeAll(session.context.aws, dead);
  if (present.length > 0) {
    const message = `${namesAnd(idsOf(present), "was", "were")} gone when this was planned, and has come back.`;
    throw refused("TARGET_REVIVED", message, {
      remedy:
        "The removal was not executed. Plan the repair again, after repair abandon if this one is still open.",
    });
  }
  if (!unknown[0]) return;
  const message = `The removal was not executed, since its last probe told nothing: ${unknown[0].doubt}`;
  throw failed("NOT_CONFIRMED_GONE", message);
}
