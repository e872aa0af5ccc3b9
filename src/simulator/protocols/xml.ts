import XMLBuilder from "fast-xml-builder";
import type { HttpReply } from "../service.ts";

const builder = new XMLBuilder({ ignoreAttributes: false, suppressBooleanAttributes: false });

/** An array repeats its element, and a key that starts with `@_` is an attribute. */
export function xmlReply(document: object, status = 200): HttpReply {
  // A parser would read a bare carriage return as a line feed.
  const body = builder.build(document).replaceAll("\r", "&#xD;");
  return { status, headers: { "content-type": "text/xml" }, body };
}
