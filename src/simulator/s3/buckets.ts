import { handlerFailure, type Provider, ResourceFailure } from "../provider.ts";
import type { World } from "../world.ts";

export interface StoredObject {
  body: Buffer;
  etag: string;
  modifiedAt: Date;
  /** Content type, encryption and the user's metadata. */
  headers: Record<string, string>;
}

export interface Bucket {
  name: string;
  region: string;
  objects: Map<string, StoredObject>;
  uploads: Map<string, { headers: StoredObject["headers"]; parts: Map<number, Buffer> }>;
}

const bucketsByName = () => new Map<string, Bucket>();
export const bucketsOf = (world: World) => world.account.state(bucketsByName);

export function createBucket(world: World, name: string, region = world.region): Bucket {
  const bucket: Bucket = { name, region, objects: new Map(), uploads: new Map() };
  bucketsOf(world).set(name, bucket);
  return bucket;
}

/** Every region has the CDK's staging bucket. */
export function findBucket(world: World, name: string): Bucket | undefined {
  const stagingRegion = new RegExp(`^cdk-hnb659fds-assets-${world.accountId}-(.+)$`).exec(name)?.[1];
  return bucketsOf(world).get(name) ?? (stagingRegion ? createBucket(world, name, stagingRegion) : undefined);
}

/** Reads both the path style and the virtual-host style. */
export function locate(hostname: string, path: string): { bucket: string; key: string } {
  const hosted =
    /^(.+)\.s3[.-]/.exec(hostname)?.[1] ?? /^(?!s3\.localhost)(.+)\.localhost$/.exec(hostname)?.[1];
  const [bucket = "", ...key] = `${hosted ? `/${hosted}` : ""}${path}`.split("/").slice(1);
  return { bucket, key: decodeURIComponent(key.join("/")) };
}

/** The text of the object at an `https://` or `s3://` URL, if there is one. */
export function readObjectAt(world: World, url: string): string | undefined {
  if (!URL.canParse(url)) return undefined;
  const { protocol, hostname, pathname } = new URL(url);
  const { bucket, key } =
    protocol === "s3:" ? locate("", `/${hostname}${pathname}`) : locate(hostname, pathname);
  return findBucket(world, bucket)?.objects.get(key)?.body.toString();
}

function provisioned({ partition, region, urlSuffix }: World, name: string) {
  const attributes = {
    Arn: `arn:${partition}:s3:::${name}`,
    DomainName: `${name}.s3.${urlSuffix}`,
    RegionalDomainName: `${name}.s3.${region}.${urlSuffix}`,
    DualStackDomainName: `${name}.s3.dualstack.${region}.${urlSuffix}`,
    WebsiteURL: `http://${name}.s3-website-${region}.${urlSuffix}`,
  };
  return { physicalId: name, attributes };
}

export const bucketProvider: Provider = {
  create({ world, physicalName }) {
    if (bucketsOf(world).has(physicalName)) throw new ResourceFailure(`${physicalName} already exists`);
    return provisioned(world, createBucket(world, physicalName).name);
  },
  update: ({ world, physicalId }) => provisioned(world, physicalId),
  delete({ world, physicalId }) {
    if (bucketsOf(world).get(physicalId)?.objects.size) {
      throw handlerFailure("The bucket you tried to delete is not empty (Service: S3, Status Code: 409)");
    }
    bucketsOf(world).delete(physicalId);
  },
};
