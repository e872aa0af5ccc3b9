import * as z from "zod";
// Reaching this through `z.core` would bundle every one of zod's locales.
import { toDotPath } from "zod/v4/core";
import { invalid } from "../core/errors.ts";
import { didYouMean } from "../core/words.ts";
import type { Scenario } from "./scenario.ts";
import { scenarioSchema } from "./scenario-schema.ts";

/** `placeOf` says where in its source the value at a path stands. */
export function checkScenario(
  data: unknown,
  placeOf: (path: PropertyKey[]) => string = () => "Scenario",
): Scenario {
  const [issue] = scenarioSchema.safeParse(data, { error: explainUnknownKey }).error?.issues ?? [];
  if (!issue) return data as Scenario;
  const path = issue.code === "unrecognized_keys" ? [...issue.path, ...issue.keys.slice(0, 1)] : issue.path;
  const where = path.length > 0 ? `${toDotPath(path)}: ` : "";
  throw invalid("SCENARIO_INVALID", `${placeOf(path)}: ${where}${issue.message.replace(/[^.?]$/, "$&.")}`);
}

function explainUnknownKey(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.code !== "unrecognized_keys" || !(issue.inst instanceof z.ZodObject)) return undefined;
  const known = Object.keys(issue.inst.shape);
  return `Unknown key.${didYouMean(issue.keys[0] ?? "", known) || ` The keys here are ${known.join(", ")}.`}`;
}
