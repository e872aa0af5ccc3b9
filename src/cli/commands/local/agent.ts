import { localAgentRemove, localAgentStart, localAgentStop } from "../../../local/agents.ts";
import { agentView } from "../../../views/local/local.ts";
import { type OutputFlags, run } from "../../run.ts";

export function start(name: string, command: string[], flags: OutputFlags): Promise<void> {
  return run(flags, agentView, (host) => localAgentStart({ ...host, name, command }));
}

export function stop(name: string, flags: OutputFlags): Promise<void> {
  return run(flags, agentView, (host) => localAgentStop({ ...host, name }));
}

export function remove(name: string, flags: OutputFlags): Promise<void> {
  return run(flags, agentView, (host) => localAgentRemove({ ...host, name }));
}
