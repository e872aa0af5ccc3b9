import { isRecord } from "../../../core/data.ts";
import { parseData } from "../../../template/parse.ts";
import type { Json, Template } from "../../../template/template.ts";
import { readObjectAt } from "../../s3/buckets.ts";
import type { World } from "../../world.ts";
import { formatError, validationError } from "../errors.ts";

export interface TemplateInput {
  TemplateBody?: string;
  TemplateURL?: string;
}

const MAX_INLINE_BYTES = 51_200;
const MAX_S3_BYTES = 1024 * 1024;

export function readBody(world: World, { TemplateBody: body, TemplateURL: url }: TemplateInput): string {
  if (body && url) throw validationError("Specify exactly one of TemplateBody or TemplateUrl.");
  if (url) return download(world, url);
  if (!body) throw validationError("Either Template URL or Template Body must be specified.");
  if (Buffer.byteLength(body) <= MAX_INLINE_BYTES) return body;
  throw validationError(
    `1 validation error detected: Value '${body}' at 'templateBody' failed to satisfy constraint: Member must have length less than or equal to ${MAX_INLINE_BYTES}`,
  );
}

function download(world: World, url: string): string {
  if (!/^https?:/.test(url) || !URL.canParse(url))
    throw validationError("TemplateURL must be a supported URL.");
  const body = readObjectAt(world, url);
  if (body === undefined) throw validationError("S3 error: The specified key does not exist.");
  if (Buffer.byteLength(body) <= MAX_S3_BYTES) return body;
  throw validationError(`Template may not exceed ${MAX_S3_BYTES} bytes in size.`);
}

export function parseDocument(body: string): Json {
  try {
    return parseData(body, "template");
  } catch {
    throw formatError(`${body.trimStart().startsWith("{") ? "JSON" : "YAML"} not well-formed.`);
  }
}

/** The template as sent. Only its parameters are checked, since a transform may yet supply the rest. */
export function parseBody(body: string): Template {
  const document = parseDocument(body);
  if (!isRecord(document)) throw formatError("unsupported structure.");
  for (const [name, parameter] of Object.entries(document.Parameters ?? {})) {
    if (!/^[a-z0-9]+$/i.test(name)) throw formatError(`Parameter name ${name} is non alphanumeric.`);
    if (!isRecord(parameter) || typeof parameter.Type !== "string")
      throw formatError("Every Parameters object must contain a Type member.");
  }
  return document as unknown as Template;
}
