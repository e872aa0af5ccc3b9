import { type DoctorOptions, doctor as examine } from "../diagnosis/doctor/doctor.ts";
import type { DoctorResult } from "../diagnosis/reports.ts";
import type { RepairOptions } from "./options.ts";
import { findJournaledRepair } from "./status.ts";

/** Says what state a stack is in, why, and which commands lead out. It changes nothing. */
export function doctor(options: DoctorOptions & Pick<RepairOptions, "journal">): Promise<DoctorResult> {
  return examine({
    ...options,
    findOpenRepair: (stack, aws) => findJournaledRepair(aws, stack, options.journal),
  });
}
