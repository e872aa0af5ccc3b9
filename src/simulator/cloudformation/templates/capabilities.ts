import type { Template } from "../../../template/template.ts";
import { ServiceError } from "../../service-error.ts";

const IAM_TYPE = /^AWS::IAM::(AccessKey|Group|InstanceProfile|\w*Policy|Role|User|UserToGroupAddition)$/;

/** The capability that a template's IAM resources call for, and the types that call for it. */
export function iamCapability({ Resources }: Template): { capability: string; types: string[] } | undefined {
  const resources = Object.values(Resources).filter(({ Type }) => IAM_TYPE.test(Type));
  if (resources.length === 0) return undefined;
  const isNamed = resources.some(
    ({ Type, Properties = {} }) =>
      !/::(Role|User|Group)?Policy$/.test(Type) && `${Type.split("::")[2]}Name` in Properties,
  );
  const types = [...new Set(resources.map(({ Type }) => Type))];
  return { capability: isNamed ? "CAPABILITY_NAMED_IAM" : "CAPABILITY_IAM", types };
}

export function requireCapability(needed: string, given: string[]): void {
  if (given.includes(needed) || (needed === "CAPABILITY_IAM" && given.includes("CAPABILITY_NAMED_IAM")))
    return;
  throw new ServiceError("InsufficientCapabilitiesException", `Requires capabilities : [${needed}]`);
}
