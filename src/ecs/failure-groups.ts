import { likelyCause, type Symptoms } from "./causes.ts";
import type { EcsFailure } from "./events.ts";

/** Past this, reasons that never repeat join a group with the same cause, so memory stays level. */
const MOST_GROUPS = 12;

export interface FailureGroup {
  readonly id: number;
  count: number;
  symptoms: Symptoms;
}

export function failureOf({ count, symptoms }: FailureGroup): EcsFailure {
  return { ...likelyCause(symptoms), count, ...symptoms };
}

/** The failures of one rollout, identical ones together. */
export class FailureGroups {
  readonly #groups = new Map<string, FailureGroup>();
  #tries = 0;

  add(symptoms: Symptoms): FailureGroup {
    const { code } = likelyCause(symptoms);
    const { container, exitCode, reason } = symptoms;
    // Ids and addresses differ from task to task.
    const exact = JSON.stringify([container, exitCode, reason.replace(/\b[\da-f-]{8,}\b|\d+/g, "#")]);
    const key = this.#groups.has(exact) || this.#groups.size < MOST_GROUPS ? exact : code;
    const group = this.#groups.get(key) ?? { id: this.#groups.size + 1, count: 0, symptoms };
    this.#groups.set(key, group);
    group.count += 1;
    return group;
  }

  /** A task that is still stopping has only ECS's general reason, and is taken to fail as most before it did. */
  addUnfinished(symptoms: Symptoms): FailureGroup {
    const [commonest] = [...this.#groups.values()]
      .filter((group) => group.symptoms.taskId && group.symptoms.reason.startsWith(symptoms.reason))
      .sort((a, b) => b.count - a.count);
    if (!commonest) return this.add(symptoms);
    commonest.count += 1;
    return commonest;
  }

  /** Gives the groups that learnt something from it. */
  explainHealthChecks(detail: string): FailureGroup[] {
    const groups = [...this.#groups.values()].filter(
      ({ symptoms }) => !symptoms.detail && symptoms.reason.includes("ELB health check"),
    );
    for (const group of groups) group.symptoms = { ...group.symptoms, detail };
    return groups;
  }

  /** ECS does not post an event for each placement that fails, but it does count them. */
  countTries(tries: number): void {
    this.#tries = Math.max(this.#tries, tries);
  }

  count(of: "tasks" | "placements"): number {
    const failures = this.#counted().filter(
      ({ symptoms }) => (symptoms.taskId ? "tasks" : "placements") === of,
    );
    return failures.reduce((sum, { count }) => sum + count, 0);
  }

  list(): EcsFailure[] {
    return this.#counted()
      .map(failureOf)
      .sort((a, b) => b.count - a.count);
  }

  #counted(): FailureGroup[] {
    const groups = [...this.#groups.values()];
    const unplaced = groups.find(({ symptoms }) => !symptoms.taskId);
    const untold = Math.max(
      0,
      groups.reduce((rest, { count }) => rest - count, this.#tries),
    );
    return groups.map((group) => (group === unplaced ? { ...group, count: group.count + untold } : group));
  }
}
