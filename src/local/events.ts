import type { Finding } from "../core/finding.ts";
import type { NoticeEvent, OperationOptions } from "../core/operation.ts";

/** `member` is the name of a member or an agent. */
export type LocalEvent =
  | NoticeEvent
  | { type: "member-starting"; member: string; pid: number }
  | {
      type: "member-ready";
      member: string;
      pid: number;
      state: "started" | "reused" | "completed" | "already-completed";
    }
  | { type: "member-failed"; member: string; finding: Finding }
  | { type: "member-stopping"; member: string; pid: number }
  | { type: "member-stopped"; member: string; forced: boolean };

export interface LocalOptions<Event = LocalEvent> extends OperationOptions<Event> {
  /**
   * Where the search for the stack file starts, going upward.
   * @default the current folder
   */
  cwd?: string;
}

export interface SpaceOptions<Event = LocalEvent> extends LocalOptions<Event> {
  /** Finds the stack by its space instead of `cwd`, even if its folder has been deleted. */
  space?: string;
}

/** One thing that an operation does, or with `dryRun` would do. */
export interface PlannedStep {
  member: string;
  action: "start" | "reuse" | "replace" | "stop";
  reason: string;
}

export interface MemberStatus {
  name: string;
  /** `completed` is a one-shot that exited with 0. `failed` could not be launched. */
  state: "starting" | "running" | "stopped" | "completed" | "exited" | "restarting" | "failed" | "unknown";
  /** Null unless it is running. */
  pid: number | null;
  /** Whether a running member has passed its readiness check. */
  ready?: boolean;
  startedAt?: string;
  restarts?: number;
  address?: string;
  exitCode?: number;
  /** Processes that have outlived the member's main one. */
  survivors?: number[];
  /** The id of a stop that is not confirmed yet. */
  stopRequest?: string;
}
