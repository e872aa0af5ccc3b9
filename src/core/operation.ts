import type { Clock } from "./clock.ts";
import type { Finding } from "./finding.ts";

/** What every operation takes. Operations never print, prompt or exit by themselves. */
export interface OperationOptions<Event> {
  signal?: AbortSignal;
  onEvent?: (event: Event) => void;
  /** Puts a question to a person and gives what they typed. Without it, whatever needs consent is refused. */
  ask?: (question: Question) => Promise<string>;
  /** @default the system's */
  clock?: Clock;
}

export interface Question {
  /** What the person should read before answering. */
  finding: Finding;
  prompt: string;
}

/** Something that the user should know and that does not stop the operation. */
export interface NoticeEvent extends Finding {
  type: "notice";
}

export interface OperationResult {
  outcome: "succeeded" | "unchanged" | "attention";
}
