import { refused } from "../../core/errors.ts";
import { advise, type Command } from "../../core/finding.ts";
import { observe, processGone } from "../../process/identity.ts";
import { sameAddress } from "../address.ts";
import { DOWN } from "../advice.ts";
import type { Evidence, Stack } from "../state/evidence.ts";
import { type Occupied, occupied, type StackJournal } from "../state/journal.ts";
import { readSpaces } from "../state/spaces.ts";
import { recordedProcessesUnder } from "./pid-files.ts";

/**
 * Refuses while stopping `stopping` would cut off something else: an agent, a process behind a pid file, or a
 * member of another stack that uses one of their addresses. `next` is the command to run once those have stopped.
 */
export async function requireNoDependants(
  stack: Stack,
  stopping: Occupied[],
  evidence: Evidence,
  next: Command,
) {
  const { site, journal } = stack;
  const live = stopping.filter(({ instance }) => evidence.mayLive(instance));
  if (live.length === 0) return;
  const addresses = live.flatMap(({ instance }) => instance.traits.address ?? []);
  const spaces = addresses.length + journal.pidFiles.length > 0 ? await readSpaces(site.spacesFolder) : [];
  const agents = occupied(journal.agents)
    .filter((agent) => !stopping.includes(agent) && evidence.mayLive(agent.instance))
    .map(({ name, instance }) => `agent ${name} (PID ${instance.process.pid})`);

  const ownPids = new Set(live.flatMap(({ instance }) => evidence.treeOf(instance).map(({ pid }) => pid)));
  const pidFiles = recordedProcessesUnder(site.root, journal.pidFiles, [
    journal.space,
    ...spaces.map(({ space }) => space),
  ])
    .filter(({ pid }) => pid === undefined || !ownPids.has(pid))
    .map(({ name, path, note }) => `${name} at ${path} (${note})`);

  const users = spaces.flatMap((other) =>
    other.journal && other.space !== journal.space ? usersIn(other.journal, addresses, evidence) : [],
  );

  const dependants = [...agents, ...pidFiles, ...users.map(({ line }) => line)];
  if (dependants.length === 0) return;
  const advice = advise(
    pidFiles.length > 0
      ? "End the process behind each pid file, or remove a file that you know is stale, then run:"
      : "To stop them first, run:",
    ...[...new Set(users.map(({ space }) => space))].map((space) => [...DOWN, "--space", space]),
    agents.length > 0 ? [...next, "--with-agents"] : next,
  );
  const message = `Other processes depend on ${journal.space}, so nothing was stopped.`;
  throw refused("STACK_HAS_DEPENDANTS", message, { evidence: dependants, ...advice });
}

function usersIn(other: StackJournal, addresses: string[], { table }: Evidence) {
  const { space, root } = other;
  return occupied(other.members).flatMap(({ name, instance }) => {
    const used = instance.traits.uses.find((address) => addresses.some((ours) => sameAddress(ours, address)));
    if (used === undefined || processGone(observe(instance.process, table))) return [];
    return {
      space,
      line: `${name} (PID ${instance.process.pid}) of the stack ${space} in ${root} uses ${used}`,
    };
  });
}
