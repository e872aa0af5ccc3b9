import type { Aws } from "../../aws/connection.ts";
import type { Leaving } from "../journal/record.ts";

const CLUSTERS = ["AWS::RDS::DBCluster", "AWS::DocDB::DBCluster", "AWS::Neptune::DBCluster"];

/** The final snapshot of a database. CloudFormation does not say what it called it, so RDS is asked. */
export async function findSnapshot(
  aws: Aws,
  resource: Leaving,
  notBefore: string,
): Promise<string | undefined> {
  // Not knowing the name only makes the pause less helpful.
  const snapshots = await manualSnapshots(aws, resource).catch(() => []);
  return snapshots
    .filter(({ takenAt }) => (takenAt?.toISOString() ?? "") >= notBefore)
    .sort((a, b) => Number(a.takenAt) - Number(b.takenAt))
    .at(-1)?.id;
}

async function manualSnapshots(aws: Aws, { resourceType, physicalId }: Leaving) {
  const isCluster = CLUSTERS.includes(resourceType);
  const snapshots: Array<{ id?: string; takenAt?: Date }> = [];
  if (!isCluster && resourceType !== "AWS::RDS::DBInstance") return snapshots;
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
