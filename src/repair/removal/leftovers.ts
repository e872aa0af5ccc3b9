import type { Run } from "../engine/run.ts";
import type { RemovalRecord } from "../journal/record.ts";
import { findOrphans } from "./check.ts";
import { describeRetained } from "./fates.ts";
import { describeSnapshot } from "./restoring.ts";
import { nameSnapshots } from "./snapshots.ts";
import { idsOf, snapshotted } from "./templates.ts";

// What a repair that is given up leaves behind.

/** Where the data of what left the stack is now. */
export async function describeRemoved(run: Run<RemovalRecord>): Promise<string[]> {
  const { repair, done, resources } = run.record;
  if (repair === "forget") return describeRetained(resources);
  await nameSnapshots(run);
  const { present = [], unknown = [] } = done.includes("check") ? {} : await findOrphans(run);
  const orphans = [...present, ...unknown];
  const deleted = snapshotted(run.record).filter(({ logicalId }) => !idsOf(present).includes(logicalId));
  return [
    ...deleted.map(describeSnapshot),
    ...orphans.map(
      ({ path, physicalId }) =>
        `${path} may still exist as ${physicalId}, with its data. Before a deploy, take it back with repair adopt or delete it.`,
    ),
  ];
}

/** The journal may hold the only copy of what was removed. Gives where that is now. */
export async function archive({ record, session }: Run<RemovalRecord>): Promise<string> {
  const journal = session.journals.of("abandoned");
  await journal.write(await journal.read(), { ...record, holder: undefined });
  return "text" in record.base
    ? `The template from before the repair is in ${journal.location}.`
    : "The template from before the repair may hold secrets, so no readable copy is kept.";
}
