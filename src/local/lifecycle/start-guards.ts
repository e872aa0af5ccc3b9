import { invalid, refused } from "../../core/errors.ts";
import { advise } from "../../core/finding.ts";
import { listListeners } from "../../process/listeners.ts";
import type { MemberDefinition } from "../definition.ts";
import { describeProcesses, type Evidence, resultIsUnknown } from "../state/evidence.ts";
import { type Occupied, occupied, type StackJournal } from "../state/journal.ts";
import type { Session } from "../state/session.ts";
import { holderOf, listenersAt, localIpsOf } from "./ports.ts";

export function requireOwnSpace({ journal, rival }: Session, declaredName = journal.space): void {
  const { space } = journal;
  if (declaredName !== space) {
    const message = `The stack file names the space ${declaredName}, and this folder still holds ${space}.`;
    throw refused(
      "SPACE_CHANGED",
      message,
      advise("Give up the old name first:", ["local", "down"], ["local", "release"]),
    );
  }
  if (rival === undefined) return;
  const words = "Give this stack its own name in stackwright.yaml, or take the space from that folder:";
  const advice = advise(words, ["local", "down", "--space", space], ["local", "release", "--space", space]);
  throw refused("SPACE_TAKEN", `The space ${space} belongs to ${rival}.`, advice);
}

export function requireDistinctNames({ agents }: StackJournal, names: string[]): void {
  const clash = agents.find(({ name }) => names.includes(name))?.name;
  if (clash === undefined) return;
  const advice = advise("Rename the member, or remove the agent:", ["local", "agent", "remove", clash]);
  throw refused("AGENT_NAME_TAKEN", `${clash} is the name of both a member and an agent.`, advice);
}

export function assumeDone(journal: StackJournal, names: string[], evidence: Evidence): void {
  for (const name of names) {
    const instance = journal.members.find((member) => member.name === name)?.instance;
    if (!instance || !resultIsUnknown(instance, evidence.stateOf(instance))) {
      throw invalid("NOTHING_TO_ASSUME", `${name} is not a one-shot whose result is unknown.`);
    }
    Object.assign(instance, { ready: true, assumedDone: true });
  }
}

export function requireKnownResults(journal: StackJournal, names: string[], evidence: Evidence): void {
  const lost = occupied(journal.members).find(
    ({ name, instance }) => names.includes(name) && resultIsUnknown(instance, evidence.stateOf(instance)),
  );
  if (!lost) return;
  const { name } = lost;
  throw refused(
    "ONE_SHOT_UNKNOWN",
    `The one-shot ${name} ended without leaving its result, so it may have done some, all or none of its work.`,
    advise(
      "Check its log, then either run it again or count it as done:",
      ["local", "restart", name],
      ["local", "up", "--assume-done", name],
    ),
  );
}

/** Refuses if a member to be launched needs a port that no instance being retired will give up. */
export async function requireFreePorts(
  launching: MemberDefinition[],
  retiring: Occupied[],
  evidence: Evidence,
) {
  const serving = launching.filter(({ traits }) => traits.address !== undefined);
  const listeners = serving.length > 0 ? listListeners() : [];
  const leaving = retiring.filter(({ instance }) => evidence.mayLive(instance));
  const leavingPids = leaving.flatMap(({ instance }) => evidence.treeOf(instance).map(({ pid }) => pid));
  for (const {
    name,
    ready,
    traits: { address = "" },
  } of serving) {
    if (ready?.proxied && leaving.some(({ instance }) => instance.traits.address === address)) continue;
    const held = listenersAt(address, await localIpsOf(address), listeners);
    const taken = held.find((listener) => !leavingPids.some(listener.isHeldBy));
    if (!taken) continue;
    const holder = holderOf(taken);
    const who = holder ? describeProcesses([holder]) : "a process of another user or container";
    throw refused("PORT_TAKEN", `${name} needs ${address}, which ${who} holds.`, {
      remedy: `Stop that process, or give ${name} another port.`,
      details: { member: name, address, pid: holder?.pid },
    });
  }
}
