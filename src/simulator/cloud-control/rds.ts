import { pageOf } from "../paging.ts";
import { NamedList, queryService } from "../protocols/query.ts";
import { ServiceError } from "../service-error.ts";
import type { World } from "../world.ts";
import { snapshotsOf } from "./snapshots.ts";

/** RDS has one call for instances and one for clusters, which differ only in these names. */
const KINDS = {
  instance: {
    type: "AWS::RDS::DBInstance",
    source: "DBInstanceIdentifier",
    item: "DBSnapshot",
    arn: "snapshot",
    missing: "DBSnapshotNotFound",
  },
  cluster: {
    type: "AWS::RDS::DBCluster",
    source: "DBClusterIdentifier",
    item: "DBClusterSnapshot",
    arn: "cluster-snapshot",
    missing: "DBClusterSnapshotNotFoundFault",
  },
};

function describeSnapshots({ type, source, item, arn, missing }: typeof KINDS.instance) {
  return (input: Record<string, string | undefined>, world: World) => {
    const wanted = input[`${item}Identifier`];
    const snapshots = snapshotsOf(world).filter(
      (snapshot) =>
        snapshot.type === type &&
        snapshot.sourceId === (input[source]?.toLowerCase() ?? snapshot.sourceId) &&
        snapshot.id === (wanted?.split(":").at(-1) ?? snapshot.id) &&
        (input.SnapshotType ?? "manual") === "manual",
    );
    if (wanted && snapshots.length === 0)
      throw new ServiceError(missing, `${item} not found: ${wanted}`, 404);
    const { items, next } = pageOf(world, snapshots, input.Marker, Number(input.MaxRecords) || undefined);
    const described = items.map(({ id, sourceId, time }) => ({
      [`${item}Identifier`]: id,
      [`${item}Arn`]: world.arn("rds", `${arn}:${id}`),
      [source]: sourceId,
      SnapshotCreateTime: time,
      SnapshotType: "manual",
      Status: "available",
      PercentProgress: 100,
    }));
    return { [`${item}s`]: new NamedList(item, described), Marker: next };
  };
}

export const rds = queryService({
  name: "rds",
  version: "2014-10-31",
  actions: {
    DescribeDBSnapshots: describeSnapshots(KINDS.instance),
    DescribeDBClusterSnapshots: describeSnapshots(KINDS.cluster),
  },
});
