import { advise, type Finding } from "../core/finding.ts";
import type { OperationResult } from "../core/operation.ts";
import { type LockHolder, lockHolder } from "../journal/lock.ts";
import type { SpaceOptions } from "./events.ts";
import { nextRestart } from "./keeper/policy.ts";
import { unprovenProcesses, unsettledOperation } from "./lifecycle/settlement.ts";
import { unconfirmedStops } from "./lifecycle/stop-requests.ts";
import { describeExit, type Evidence, look, resultIsUnknown, type Stack } from "./state/evidence.ts";
import { type Instance, type Member, pinsOf } from "./state/journal.ts";
import { readRecords } from "./state/records.ts";
import { copiedRoot, holdsBriefly } from "./state/session.ts";
import { lockPath } from "./state/site.ts";
import { locateSite } from "./state/spaces.ts";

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

export interface LocalStatusResult extends OperationResult {
  space: string;
  root: string;
  mode?: string;
  inputs: Record<string, string>;
  members: MemberStatus[];
  agents: MemberStatus[];
  keeper: { pid: number } | null;
  /** The command that is changing the stack at this moment. */
  inProgress?: { kind: string; pid?: number };
  findings: Finding[];
}

/** What runs, from the journal and the system. It never waits for the lock and never writes. */
export async function localStatus(options: SpaceOptions = {}): Promise<LocalStatusResult> {
  const site = await locateSite(options);
  // Looked at before and after, or an operation that ends or begins in between would seem interrupted.
  const holderBefore = lockHolder(lockPath(site));
  const { journal, isBlank, copiedFrom } = await readRecords(site);
  if (copiedFrom !== undefined) options.onEvent?.({ type: "notice", ...copiedRoot(copiedFrom) });
  const stack = { site, journal };
  return statusOf(stack, isBlank ? await declaredMembers(stack) : journal.members, holderBefore);
}

async function declaredMembers({ site }: Stack): Promise<Member[]> {
  const { loadStackFile } = await import("./stack-file/load.ts");
  return [...loadStackFile(site.root).declared.members.keys()].map((name) => ({
    name,
    state: "not-attempted",
  }));
}

export function statusOf(stack: Stack, recorded: Member[], holderBefore?: LockHolder): LocalStatusResult {
  const { site, journal } = stack;
  const evidence = look(stack);
  const members = memberStatuses(recorded, evidence);
  const holder = [lockHolder(lockPath(site)), holderBefore].find((each) => each && !holdsBriefly(each));
  const findings = holder ? [] : findingsOf(stack, members, evidence);
  const pins = pinsOf(journal);
  return {
    outcome: findings.length > 0 ? "attention" : "succeeded",
    space: journal.space,
    root: site.root,
    mode: pins?.mode,
    inputs: Object.fromEntries(pins?.inputs.map(({ name, value }) => [name, value]) ?? []),
    members,
    agents: memberStatuses(journal.agents, evidence),
    keeper: journal.keeper && evidence.keeperRuns() ? { pid: journal.keeper.process.pid } : null,
    inProgress: holder && { kind: holder.purpose, pid: holder.pid },
    findings,
  };
}

export function memberStatuses(members: Member[], evidence: Evidence): MemberStatus[] {
  return members
    .filter(({ excluded }) => !excluded)
    .map(({ name, state, instance }) =>
      instance
        ? { name, ...instanceStatus(instance, evidence) }
        : { name, state: state === "failed" ? state : "stopped", pid: null },
    );
}

function instanceStatus(instance: Instance, evidence: Evidence): Omit<MemberStatus, "name"> {
  const { process, ready, restarts, traits, stop } = instance;
  const run = evidence.stateOf(instance);
  const facts = { restarts, address: traits.address, stopRequest: stop?.id };
  if (run.kind === "running") {
    return {
      state: "running",
      pid: process.pid,
      ready,
      startedAt: new Date(instance.startedAt).toISOString(),
      ...facts,
    };
  }
  if (run.kind === "changing" && run.towards === "running") return { state: "starting", pid: null, ...facts };
  if (run.kind === "unknown" || resultIsUnknown(instance, run))
    return { state: "unknown", pid: null, ...facts };
  const exitCode = run.kind === "exited" ? run.exitCode : undefined;
  if (traits.oneShot && (ready || exitCode === 0))
    return { state: "completed", pid: null, exitCode, ...facts };
  const survivors = evidence.treeOf(instance).map(({ pid }) => pid);
  const ended = { pid: null, exitCode, survivors: survivors.length > 0 ? survivors : undefined, ...facts };
  if (evidence.keeperRuns() && nextRestart(instance, run)) return { state: "restarting", ...ended };
  return {
    state: run.kind === "never-ran" || (stop && survivors.length === 0) ? "stopped" : "exited",
    ...ended,
  };
}

const UP = ["local", "up"];

function findingsOf(stack: Stack, members: MemberStatus[], evidence: Evidence): Finding[] {
  const { journal } = stack;
  const operation = unsettledOperation(journal);
  const anyRuns = members.some(({ state }) => state === "running");
  const findings: (Finding | false | undefined)[] = [
    unprovenProcesses(stack, evidence),
    unconfirmedStops(journal, evidence),
    operation && {
      code: "OPERATION_UNSETTLED",
      message: `The ${operation.kind} of ${operation.recordedAt} was interrupted.`,
      ...advise("Either command settles it:", UP, ["local", "down"]),
    },
    anyRuns &&
      !evidence.keeperRuns() && {
        code: "KEEPER_GONE",
        message: "The keeper is not running, so restarts are paused and logs are not rotated.",
        ...advise("Members run on. To replace it:", UP),
      },
    ...members.map((member) => memberFinding(member, anyRuns)),
  ];
  return findings.filter((finding) => typeof finding === "object");
}

function memberFinding(
  { name, state, ready, exitCode, survivors, stopRequest }: MemberStatus,
  anyRuns: boolean,
): Finding | undefined {
  const advice = advise("See why, then bring it back:", ["local", "logs", name], UP);
  if (stopRequest !== undefined) {
    return {
      code: "MEMBER_STOPPING",
      message: `${name} has been asked to stop.`,
      ...advise("To finish that:", ["local", "down"]),
    };
  }
  if (state === "exited" || state === "restarting") {
    const evidence = survivors && [`still running from it: PID ${survivors.join(", ")}`];
    return { code: "MEMBER_EXITED", message: `${name} ${describeExit(exitCode)}.`, evidence, ...advice };
  }
  if (state === "unknown")
    return { code: "MEMBER_STATE_UNKNOWN", message: `What became of ${name} is unknown.`, ...advice };
  if (ready === false)
    return { code: "MEMBER_NOT_READY", message: `${name} has not been seen ready.`, ...advice };
  const isMissing = state === "failed" || (state === "stopped" && anyRuns);
  return isMissing
    ? { code: "MEMBER_NOT_RUNNING", message: `${name} is not running.`, ...advice }
    : undefined;
}
