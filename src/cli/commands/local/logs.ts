import { localLogs } from "../../../local/logs.ts";
import { logsView } from "../../../views/local/logs.ts";
import { type OutputFlags, run } from "../../run.ts";

export function logs(
  members: string[],
  flags: OutputFlags & { follow?: boolean; tail?: number },
): Promise<void> {
  // Following has no other end when its reader, such as `head`, has gone.
  const unread = new AbortController();
  process.stdout.on("error", () => unread.abort());
  return run(flags, logsView, (host) =>
    localLogs({ ...flags, ...host, members, signal: AbortSignal.any([host.signal, unread.signal]) }),
  );
}
