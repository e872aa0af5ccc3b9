import { isRecord } from "../../core/data.ts";

/** Their keys are the user's own. */
const FREE_FORM = /^(Options|DockerLabels|DriverOpts|Labels|HookDetails)$/;
const NUMERIC =
  /^(DesiredCount|\w+Percent|\w+InMinutes|\w+Seconds|\w*Port|Weight|Base|Interval|Retries|\w*Timeout|StartPeriod|MemoryReservation)$/;
/** Numbers in a container or a threshold, but text in a task definition, a tag or a variable. */
const NUMERIC_WITHIN = /^(ContainerDefinitions\.(Cpu|Memory)|ThresholdConfiguration\.Value)$/;
const BOOLEAN = /^(Enable\w*|Rollback|Essential|Privileged|Read[oO]nly\w*|ResetOnHealthyTask)$/;

/** A resource's properties as the ECS API spells and types them. A template may give any scalar as text. */
export function toApiShape(value: unknown, key = "", parentKey = ""): unknown {
  if (FREE_FORM.test(key)) return value;
  if (Array.isArray(value)) return value.map((item) => toApiShape(item, key, parentKey));
  if (isRecord(value)) {
    const entries = Object.entries(value).filter(([, item]) => item !== undefined && item !== null);
    return Object.fromEntries(entries.map(([name, item]) => [lowerFirst(name), toApiShape(item, name, key)]));
  }
  if (NUMERIC.test(key) || NUMERIC_WITHIN.test(`${parentKey}.${key}`)) return Number(value);
  return BOOLEAN.test(key) ? String(value).toLowerCase() === "true" : String(value);
}

const lowerFirst = (name: string) => name.charAt(0).toLowerCase() + name.slice(1);
