import type { Deployment, Service } from "@aws-sdk/client-ecs";
import { oldestFirst, timeOf } from "./adoption.ts";
import type { EcsFact, EcsPhase, EcsProgress, EcsWait } from "./events.ts";
import { countsOf } from "./rollout.ts";
import { readServiceMessage, type ServiceMessage } from "./service-events.ts";

/** Turns repeated looks at one service into events, each said once. */
export class Narrator {
  readonly #emit: (fact: EcsFact) => void;
  readonly #lastSaid = new Map<string, string>();
  #eventIds = new Set<string | undefined>();

  constructor(emit: (fact: EcsFact) => void) {
    this.#emit = emit;
  }

  /** Says nothing if the last fact on this topic was the same. */
  say(topic: string, fact: EcsFact, gist = JSON.stringify(fact)): void {
    if (this.#lastSaid.get(topic) === gist) return;
    this.#lastSaid.set(topic, gist);
    this.#emit(fact);
  }

  progress(
    phase: EcsPhase,
    deployment: Deployment,
    service: Service,
    rest: Pick<EcsProgress, "failed" | "threshold"> & { waiting?: EcsWait },
  ): void {
    this.say("progress", { type: "ecs-progress", phase, ...countsOf(deployment, service), ...rest });
    if (rest.waiting) this.say("waiting", { type: "ecs-waiting", waiting: rest.waiting });
  }

  /** Narrates the service's events between two of AWS's times, and gives those that are new. */
  serviceEvents(service: Service, since: number, until: number): ServiceMessage[] {
    if (!service.events?.length) return [];
    const fresh = oldestFirst(service.events.toReversed()).filter(
      ({ id, createdAt }) =>
        !this.#eventIds.has(id) && timeOf(createdAt) >= since && timeOf(createdAt) <= until,
    );
    const stillListed = service.events.filter(({ id }) => this.#eventIds.has(id));
    this.#eventIds = new Set([...stillListed, ...fresh].map(({ id }) => id));
    return fresh.map((event) => {
      const message = readServiceMessage(event.message ?? "");
      const kind = message.kind === "progress" ? "progress" : "problem";
      const timestamp = new Date(timeOf(event.createdAt)).toISOString();
      this.#emit({ type: "ecs-service-event", kind, message: message.text, timestamp });
      return message;
    });
  }
}
