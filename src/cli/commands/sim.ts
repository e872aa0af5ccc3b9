import { once } from "node:events";
import { readScenario } from "../../simulator/read-scenario.ts";
import { startSimulator } from "../../simulator/simulator.ts";
import type { Terminal } from "../../views/terminal.ts";
import { type Host, type OutputFlags, run } from "../run.ts";

interface SimFlags extends OutputFlags {
  port: number;
  scenario?: string;
  requestLog?: string;
}

interface Listening {
  type: "listening";
  url: string;
}

export function simCommand(flags: SimFlags): Promise<void> {
  const view = (terminal: Terminal) => ({ event: ({ url }: Listening) => terminal.print(url), result() {} });
  return run(flags, view, (host) => serve(flags, host));
}

async function serve({ port, scenario, requestLog }: SimFlags, { signal, onEvent }: Host<Listening>) {
  const simulator = await startSimulator({
    port,
    requestLog,
    scenario: scenario === undefined ? {} : readScenario(scenario),
  });
  onEvent?.({ type: "listening", url: simulator.url });
  if (!signal.aborted) await once(signal, "abort");
  await simulator.close();
  return { outcome: "succeeded" as const };
}
