import { randomBytes } from "node:crypto";
import type { JsonObject } from "../../template/template.ts";
import { typeFacts } from "../../template/type-facts.ts";
import { handlerFailure } from "../provider.ts";
import type { World } from "../world.ts";
import type { SimulatedResource, SimulatedSnapshot } from "./inspection.ts";
import { textOf } from "./values.ts";

const noSnapshots = (): SimulatedSnapshot[] => [];

export const snapshotsOf = (world: World) => world.state(noSnapshots);

/** RDS takes no final snapshot of a replica, nor of an instance whose cluster holds the data. */
function yieldsSnapshot({ type, properties }: SimulatedResource): boolean {
  if (type === "AWS::RDS::DBInstance")
    return !properties.SourceDBInstanceIdentifier && !properties.DBClusterIdentifier;
  if (type === "AWS::ElastiCache::CacheCluster") return properties.Engine !== "memcached";
  return typeFacts(type).supportsSnapshot && !properties.ReplicationSourceIdentifier;
}

export function takeSnapshot(world: World, resource: SimulatedResource, prefix: string): void {
  if (!yieldsSnapshot(resource)) return;
  const { type, physicalId, created } = resource;
  const random = randomBytes(8).toString("hex");
  const id = type === "AWS::EC2::Volume" ? `snap-0${random}` : `${prefix}-${random}`.toLowerCase();
  const time = new Date(world.now()).toISOString();
  snapshotsOf(world).push({ id, type, sourceId: physicalId, sourceCreated: created, time });
}

/** The snapshot that a new resource starts from, if its properties name one. */
export function snapshotToRestore(world: World, type: string, properties: JsonObject): string | undefined {
  const { snapshotProperty } = typeFacts(type);
  const wanted = snapshotProperty && textOf(properties[snapshotProperty]);
  if (!wanted) return undefined;
  const id = wanted.split(":").at(-1);
  if (snapshotsOf(world).some((snapshot) => snapshot.type === type && snapshot.id === id)) return id;
  const kind = { "AWS::RDS::DBInstance": "DBSnapshot", "AWS::RDS::DBCluster": "DBClusterSnapshot" }[type];
  throw handlerFailure(`${kind ?? "Snapshot"} not found: ${wanted}`, "NotFound");
}
