import { own } from "../core/data.ts";
import { listNameUses, type NameUse } from "./references.ts";
import type { Json, Template } from "./template.ts";
import { typeFacts } from "./type-facts.ts";

export interface Ripples {
  /** Whether this piece of the template may get another value. */
  reaches(value: Json | undefined): boolean;
  /** Whether the resource may be replaced, or be dropped by its condition. */
  unseats(logicalId: string): boolean;
}

/**
 * What may follow if the named parameters or resources get other values, by the rules of a change set.
 * Of the `inPlace` origins only the attributes may change, and a `Ref` stays as it is.
 */
export function ripplesFrom(
  template: Template,
  origins: readonly string[],
  inPlace: readonly string[] = [],
): Ripples {
  const reaches = (value: Json | undefined) => listNameUses(value, ["", ""]).some(isReached);

  const swings = remembered((condition) =>
    listNameUses(own(template.Conditions, condition), ["Conditions", condition]).some(isReached),
  );
  const unseats = remembered((logicalId) => {
    const resource = own(template.Resources, logicalId);
    if (!resource) return false;
    const { replacedBy, mayBeReplacedBy } = typeFacts(resource.Type);
    return (
      (resource.Condition !== undefined && swings(String(resource.Condition))) ||
      [...replacedBy, ...mayBeReplacedBy].some((name) => reaches(resource.Properties?.[name]))
    );
  });
  const changes = remembered(
    (logicalId) => unseats(logicalId) || reaches(own(template.Resources, logicalId)?.Properties),
  );

  function isReached({ kind, name, attribute }: NameUse): boolean {
    if (kind === "Condition") return swings(name);
    if (kind === "FindInMap") return false;
    if (kind === "GetAtt" || attribute !== undefined) return origins.includes(name) || changes(name);
    return (origins.includes(name) && !inPlace.includes(name)) || unseats(name);
  }
  return { reaches, unseats };
}

/** A name that depends on itself, in an arm that is not taken, adds nothing to its own answer. */
function remembered(test: (name: string) => boolean): (name: string) => boolean {
  const answers = new Map<string, boolean>();
  return (name) => {
    if (!answers.has(name)) answers.set(name, false).set(name, test(name));
    return answers.get(name) === true;
  };
}
