import type { Finding } from "../../core/finding.ts";

/** What one part of `doctor` saw. */
export interface Examination {
  findings?: Finding[];
  notes?: Finding[];
  /** A read that it rests on was denied, so having no finding proves nothing. A note says which. */
  isBlind?: boolean;
}

export function combine(parts: Examination[]): Required<Examination> {
  return {
    findings: parts.flatMap(({ findings = [] }) => findings),
    notes: parts.flatMap(({ notes = [] }) => notes),
    isBlind: parts.some(({ isBlind }) => isBlind),
  };
}
