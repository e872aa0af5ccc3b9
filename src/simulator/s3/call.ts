import { xmlReply } from "../protocols/xml.ts";
import type { HttpReply, HttpRequest } from "../service.ts";
import { ServiceError } from "../service-error.ts";
import type { World } from "../world.ts";
import { type Bucket, findBucket } from "./buckets.ts";

export interface S3Call {
  world: World;
  request: HttpRequest;
  bucketName: string;
  key: string;
}

export function requireBucket({ world, request, bucketName }: S3Call): Bucket {
  const bucket = findBucket(world, bucketName);
  if (!bucket) throw new ServiceError("NoSuchBucket", "The specified bucket does not exist", 404);
  const owner = request.headers["x-amz-expected-bucket-owner"] ?? world.accountId;
  if (owner !== world.accountId) throw new ServiceError("AccessDenied", "Access Denied", 403);
  return bucket;
}

export const s3Reply = (root: string, content: object): HttpReply =>
  xmlReply({ [root]: { "@_xmlns": "http://s3.amazonaws.com/doc/2006-03-01/", ...content } });

/** A streamed upload comes as `<hex size>[;signature]\r\n<bytes>\r\n`, ending with size 0 and trailers. */
export function payloadOf({ headers, body }: HttpRequest): Buffer {
  if (!String(headers["x-amz-content-sha256"]).startsWith("STREAMING-")) return body;
  const chunks: Buffer[] = [];
  for (let offset = 0; ; ) {
    const start = body.indexOf("\r\n", offset) + 2;
    const size = Number.parseInt(body.toString("latin1", offset, start), 16);
    if (size === 0) return Buffer.concat(chunks);
    if (!(size > 0)) throw new ServiceError("IncompleteBody", "The request body terminated unexpectedly");
    chunks.push(body.subarray(start, start + size));
    offset = start + size + 2;
  }
}
