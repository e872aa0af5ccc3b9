import * as z from "zod";
import { invalid } from "../core/errors.ts";
import type { Scenario } from "./scenario.ts";
import { scenarioSchema } from "./scenario-schema.ts";

export function checkScenario(data: unknown): Scenario {
  const { error } = scenarioSchema.safeParse(data);
  if (error) throw invalid("SCENARIO_INVALID", z.prettifyError(error));
  return data as Scenario;
}
