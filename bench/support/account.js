import { CloudFormation, paginateDescribeStackEvents } from "@aws-sdk/client-cloudformation";
import { startFaultProxy } from "../../test/support/fault-proxy.js";
import { runMetered } from "./measure.js";

const LATENCY_MS = 50;

/** A simulated account. Set-up goes `direct`; what is measured goes through `url`, which adds the latency. */
export async function openAccount({ testing }, { clock, ...network } = {}) {
  const simulator = await testing.startSimulator({ clock });
  return { ...(await withLatency(simulator, network)), setScenario: simulator.setScenario };
}

export async function withLatency(server, network) {
  const proxy = await startFaultProxy(server.url, { latencyMs: LATENCY_MS, ...network });
  return {
    url: proxy.url,
    direct: { endpointUrl: server.url },
    requests: proxy.requests,
    async run(command, options) {
      const before = proxy.requests.length;
      const sample = await runMetered(command, { env: { ...server.env, ...proxy.env }, ...options });
      return { ...sample, calls: proxy.requests.length - before };
    },
    close: () => Promise.all([proxy.close(), server.close()]),
  };
}

/** When each update of a stack began and ended, by CloudFormation's own events. */
export async function updatesOf({ direct }, StackName) {
  const client = new CloudFormation({ endpoint: direct.endpointUrl });
  const events = [];
  for await (const page of paginateDescribeStackEvents({ client }, { StackName }))
    events.push(...page.StackEvents);
  client.destroy();
  const timesOf = (status) =>
    events
      .filter((event) => event.LogicalResourceId === StackName && event.ResourceStatus === status)
      .map((event) => Number(event.Timestamp));
  const ends = timesOf("UPDATE_COMPLETE");
  return timesOf("UPDATE_IN_PROGRESS").map((startedAt, index) => ({
    ms: ends[index] - startedAt,
    endedAt: ends[index],
  }));
}
