import { Agent } from "node:http";
import { Readable } from "node:stream";
import fc from "fast-check";
import { expect, test } from "vitest";
import { useSimulator, withClients } from "../support/simulator.js";

const Bucket = "shop";

async function useBucket() {
  const simulator = await useSimulator();
  await simulator.s3.createBucket({ Bucket });
  const read = async (Key, options) =>
    (await simulator.s3.getObject({ Bucket, Key, ...options })).Body.transformToString();
  return { s3: simulator.s3, url: simulator.url, read };
}

test("an object comes back as it was put, whatever its key", async () => {
  const { s3, read } = await useBucket();
  const key = fc
    .array(fc.constantFrom("a", "é", " ", "+", "%", "?", "&", "<", "/b", "/../c"), { minLength: 1 })
    .map((parts) => `k${parts.join("")}`);
  const roundTrip = fc.asyncProperty(key, fc.string(), async (Key, Body) => {
    await s3.putObject({ Bucket, Key, Body: Buffer.from(Body) });
    expect(await read(Key)).toBe(Body);
    expect((await s3.listObjectsV2({ Bucket, Prefix: Key })).Contents[0].Key).toBe(Key);
  });
  await fc.assert(roundTrip, { seed: 1, numRuns: 15 });
});

test("an object keeps its metadata, can be read in part, and is gone once deleted", async () => {
  const { s3, read } = await useBucket();
  await s3.putObject({ Bucket, Key: "a", Body: "hello", Metadata: { owner: "shop" } });
  expect(await s3.headObject({ Bucket, Key: "a" })).toMatchObject({
    ContentLength: 5,
    Metadata: { owner: "shop" },
  });
  expect(await read("a", { Range: "bytes=1-3" })).toBe("ell");
  await expect(s3.deleteBucket({ Bucket })).rejects.toMatchObject({ name: "BucketNotEmpty" });
  await s3.deleteObject({ Bucket, Key: "a" });
  await expect(read("a")).rejects.toMatchObject({ name: "NoSuchKey" });
  await expect(s3.headObject({ Bucket, Key: "a" })).rejects.toMatchObject({ name: "NotFound" });
  await s3.deleteBucket({ Bucket });
  await expect(read("a")).rejects.toMatchObject({ name: "NoSuchBucket" });
});

test("a bucket may be named in the host", async () => {
  const { url, read } = await useBucket();
  const httpAgent = new Agent({
    lookup: (_host, _options, done) => done(null, [{ address: "127.0.0.1", family: 4 }]),
  });
  const { s3 } = withClients(
    { url: url.replace("127.0.0.1", "localhost") },
    { requestHandler: { httpAgent } },
  );
  await s3.putObject({ Bucket, Key: "a/b", Body: "hosted" });
  expect(await read("a/b")).toBe("hosted");
});

test("a streamed body is stored without its chunk framing", async () => {
  const { s3, read } = await useBucket();
  const chunks = ["a\r\n".repeat(4000), "0\r\n".repeat(4000)];
  await s3.putObject({
    Bucket,
    Key: "a",
    Body: Readable.from(chunks.map((text) => Buffer.from(text))),
    ContentLength: 24_000,
  });
  expect(await read("a")).toBe(chunks.join(""));
});

test("of two conditional writes from the same state, one wins", async () => {
  const { s3 } = await useBucket();
  const race = async (condition, bodies) => {
    const writes = bodies.map((Body) => s3.putObject({ Bucket, Key: "journal", Body, ...condition }));
    return (await Promise.allSettled(writes)).map(({ reason }) => reason?.name ?? "won").sort();
  };
  expect(await race({ IfMatch: '"any"' }, ["0"])).toEqual(["NoSuchKey"]);
  expect(await race({ IfNoneMatch: "*" }, ["1", "2"])).toEqual(["PreconditionFailed", "won"]);
  const { ETag } = await s3.headObject({ Bucket, Key: "journal" });
  expect(await race({ IfMatch: ETag }, ["3", "4"])).toEqual(["PreconditionFailed", "won"]);
  await expect(s3.deleteObject({ Bucket, Key: "journal", IfMatch: ETag })).rejects.toMatchObject({
    name: "PreconditionFailed",
  });
});

test("a listing comes in pages, and folds keys at a delimiter", async () => {
  const { s3 } = await useBucket();
  for (const Key of ["c", "a/1", "a/2", "b"]) await s3.putObject({ Bucket, Key, Body: Key });
  const first = await s3.listObjectsV2({ Bucket, Delimiter: "/", MaxKeys: 2 });
  expect(first).toMatchObject({
    CommonPrefixes: [{ Prefix: "a/" }],
    Contents: [{ Key: "b", Size: 1 }],
    IsTruncated: true,
  });
  const second = await s3.listObjectsV2({
    Bucket,
    Delimiter: "/",
    ContinuationToken: first.NextContinuationToken,
  });
  expect(second).toMatchObject({ Contents: [{ Key: "c" }], IsTruncated: false });
});

test("a multipart upload joins its parts, of which only the last may be small", async () => {
  const { s3, read } = await useBucket();
  const { UploadId } = await s3.createMultipartUpload({ Bucket, Key: "big" });
  const upload = { Bucket, Key: "big", UploadId };
  const complete = async (bodies) => {
    const Parts = [];
    for (const Body of bodies) {
      const PartNumber = Parts.length + 1;
      Parts.push({ PartNumber, ETag: (await s3.uploadPart({ ...upload, PartNumber, Body })).ETag });
    }
    return s3.completeMultipartUpload({ ...upload, MultipartUpload: { Parts } });
  };
  await expect(complete(["a", "b"])).rejects.toMatchObject({ name: "EntityTooSmall" });
  expect((await complete([Buffer.alloc(5 * 2 ** 20, "a"), "end"])).ETag).toMatch(/-2"$/);
  expect(await read("big", { Range: `bytes=${5 * 2 ** 20 - 1}-` })).toBe("aend");
  await expect(s3.abortMultipartUpload(upload)).rejects.toMatchObject({ name: "NoSuchUpload" });
});

test("each region has the CDK's staging bucket, which belongs to this account", async () => {
  const { s3 } = await useSimulator();
  const staging = { Bucket: "cdk-hnb659fds-assets-123456789012-eu-west-1" };
  expect((await s3.getBucketLocation(staging)).LocationConstraint).toBe("eu-west-1");
  expect((await s3.getBucketEncryption(staging)).ServerSideEncryptionConfiguration.Rules).toHaveLength(1);
  await expect(
    s3.getBucketLocation({ ...staging, ExpectedBucketOwner: "999999999999" }),
  ).rejects.toMatchObject({ name: "AccessDenied" });
});
