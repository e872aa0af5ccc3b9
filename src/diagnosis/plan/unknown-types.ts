import { invalid, StackwrightError } from "../../core/errors.ts";
import { didYouMean } from "../../core/words.ts";
import type { Path } from "../../template/syntax.ts";
import { resourcesOf, type Template } from "../../template/template.ts";
import { knownTypes } from "../../template/type-facts.ts";

/** Our table of types ages, so only CloudFormation turns one down. This adds where it is, and what was meant. */
export function explainUnknownTypes(
  error: unknown,
  region: string,
  { template, placeOf }: { template: Template; placeOf?(path: Path): string },
): unknown {
  if (!(error instanceof StackwrightError)) return error;
  const said = [error.message, ...(error.evidence ?? [])].join("\n");
  const types = /Unrecognized resource types: \[(.+?)\]/.exec(said)?.[1]?.split(/, */);
  if (!types) return error;
  const [first = "", ...evidence] = types.map((type) => {
    const [logicalId] = [...resourcesOf(template)].find(([, { Type }]) => Type === type) ?? [];
    const place = logicalId && placeOf ? `${placeOf(["Resources", logicalId, "Type"])}: ` : "";
    return `${place}CloudFormation does not know the type ${type}${logicalId ? ` of ${logicalId}` : ""}.${hintFor(type, region)}`;
  });
  return invalid("TEMPLATE_REJECTED", first, { evidence });
}

function hintFor(type: string, region: string): string {
  if (type.startsWith("AWS::Serverless::")) return " It needs Transform: AWS::Serverless-2016-10-31.";
  const known = knownTypes();
  return known.includes(type) ? ` It may not be offered in ${region}.` : didYouMean(type, known);
}
