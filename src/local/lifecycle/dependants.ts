import { refused } from "../../core/errors.ts";
import { advise, type Command } from "../../core/finding.ts";
import { observe, processGone } from "../../process/identity.ts";
import { sameAddress } from "../address.ts";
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
  const spaces = await readSpaces(site.spacesFolder);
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

  const addresses = live.flatMap(({ instance }) => instance.traits.address ?? []);
  const users = spaces.flatMap((other) =>
    other.journal && other.space !== journal.space ? usersIn(other.journal, addresses, evidence) : [],
  );

  const dependants = [...agents, ...pidFiles, ...users];
  if (dependants.length === 0) return;
  const advice =
    dependants.length === agents.length
      ? advise("To stop the agents first, run:", [...next, "--with-agents"])
      : advise(
          "Stop those, or remove a pid file that you know is stale, then run:",
          agents.length > 0 ? [...next, "--with-agents"] : next,
        );
  const message = `Other processes depend on ${journal.space}, so nothing was stopped.`;
  throw refused("STACK_HAS_DEPENDANTS", message, { evidence: dependants, ...advice });
}

function usersIn(other: StackJournal, addresses: string[], { table }: Evidence): string[] {
  return occupied(other.members).flatMap(({ name, instance }) => {
    const used = instance.traits.uses.find((address) => addresses.some((ours) => sameAddress(ours, address)));
    if (used === undefined || processGone(observe(instance.process, table))) return [];
    return `${name} (PID ${instance.process.pid}) of the stack ${other.space} in ${other.root} uses ${used}`;
  });
}
