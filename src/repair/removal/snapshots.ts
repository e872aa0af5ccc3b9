import type { Aws } from "../../aws/client/connection.ts";
import { outcomeOfStep } from "../engine/attempts.ts";
import type { Run } from "../engine/run.ts";
import type { Leaving, RemovalRecord } from "../journal/record.ts";

const CLUSTERS = ["AWS::RDS::DBCluster", "AWS::DocDB::DBCluster", "AWS::Neptune::DBCluster"];

/**
 * Journals the name of each final snapshot. CloudFormation does not tell it, so RDS is asked, but only until the
 * first converge: a new database of the same name that is rolled back leaves a newer, empty snapshot.
 */
export async function nameSnapshots(run: Run<RemovalRecord>): Promise<void> {
  const { resources, attempts } = run.record;
  const isUnnamed = ({ fate, snapshotId }: Leaving) => fate === "Snapshot" && !snapshotId;
  if (!resources.some(isUnnamed) || attempts.some(({ step }) => step === "converge")) return;
  const notBefore = (await outcomeOfStep(run, "remove"))?.startedAt ?? attempts.at(-1)?.notBefore ?? "";
  const named = resources.map(async (resource) =>
    isUnnamed(resource)
      ? { ...resource, snapshotId: await findSnapshot(run.session.context.aws, resource, notBefore) }
      : resource,
  );
  await run.save({ resources: await Promise.all(named) });
}

async function findSnapshot(aws: Aws, resource: Leaving, notBefore: string): Promise<Leaving["snapshotId"]> {
  // Not knowing the name only makes the pause less helpful.
  const snapshots = await manualSnapshots(aws, resource).catch(() => aws.signal.throwIfAborted());
  if (!snapshots) return undefined;
  const since = snapshots.filter(({ takenAt }) => (takenAt?.toISOString() ?? "") >= notBefore);
  return since.sort((a, b) => Number(a.takenAt) - Number(b.takenAt)).at(-1)?.id ?? null;
}

async function manualSnapshots(aws: Aws, { resourceType, physicalId }: Leaving) {
  const isCluster = CLUSTERS.includes(resourceType);
  const snapshots: Array<{ id?: string; takenAt?: Date }> = [];
  if (!isCluster && resourceType !== "AWS::RDS::DBInstance") return undefined;
  const rds = await import("../../aws/sdk/rds.ts");
  const paging = { client: aws.reader.client("rds", rds.RDSClient) };
  if (isCluster) {
    const filter = { DBClusterIdentifier: physicalId, SnapshotType: "manual" };
    for await (const { DBClusterSnapshots = [] } of rds.paginateDescribeDBClusterSnapshots(paging, filter)) {
      snapshots.push(
        ...DBClusterSnapshots.map((one) => ({
          id: one.DBClusterSnapshotIdentifier,
          takenAt: one.SnapshotCreateTime,
        })),
      );
    }
  } else {
    const filter = { DBInstanceIdentifier: physicalId, SnapshotType: "manual" };
    for await (const { DBSnapshots = [] } of rds.paginateDescribeDBSnapshots(paging, filter)) {
      snapshots.push(
        ...DBSnapshots.map((one) => ({ id: one.DBSnapshotIdentifier, takenAt: one.SnapshotCreateTime })),
      );
    }
  }
  return snapshots;
}
