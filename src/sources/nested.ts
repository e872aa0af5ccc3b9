import { isRecord } from "../core/data.ts";
import type { Resource, Template } from "../template/template.ts";
import type { DeployInput } from "./deploy-input.ts";

/** A nested stack's template, when its address ends in a hash of it whatever the parameters are. */
export function addressedTemplate(
  resource: Resource,
  known: DeployInput["nestedTemplates"],
): Template | undefined {
  const hashedName = /[0-9a-f]{64}\.\w+$/.exec(endOf(resource.Properties?.TemplateURL))?.[0];
  return hashedName === undefined ? undefined : known?.get(hashedName);
}

function endOf(url: unknown): string {
  if (typeof url === "string") return url;
  if (!isRecord(url)) return "";
  const joined = url["Fn::Join"];
  return endOf(Array.isArray(joined) && Array.isArray(joined[1]) ? joined[1].at(-1) : url["Fn::Sub"]);
}
