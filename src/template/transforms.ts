import type { Template } from "./template.ts";

/** A resource that AWS replaces with others, under logical ids of its own making. */
export function isShorthandType(type: unknown): boolean {
  return typeof type === "string" && (type.startsWith("AWS::Serverless::") || type.endsWith("::MODULE"));
}

/** Whether a transform, an include or a module makes the deployed template differ from this text. */
export function isExpandedByAws(template: Template): boolean {
  return (
    template.Transform !== undefined ||
    Object.values(template.Resources).some((resource) => isShorthandType(resource?.Type)) ||
    JSON.stringify(template).includes('"Fn::Transform":')
  );
}
