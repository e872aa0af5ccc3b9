import { CloudWatchLogsClient, GetLogEventsCommand } from "@aws-sdk/client-cloudwatch-logs";
import type { Aws } from "../aws/client/connection.ts";

const LINES = 20;
const MOST_PAGES = 5;

/** Reads backwards from the end. A page can be short or empty, and the end is getting the same token back. */
export async function lastMessages(aws: Aws, logGroupName: string, logStreamName: string): Promise<string[]> {
  const client = aws.client("logs", CloudWatchLogsClient);
  const messages: string[] = [];
  let nextToken: string | undefined;
  for (let pages = 0; pages < MOST_PAGES && messages.length < LINES; pages++) {
    const input = { logGroupName, logStreamName, startFromHead: false, limit: LINES - messages.length };
    const { events = [], nextBackwardToken } = await client.send(
      new GetLogEventsCommand({ ...input, nextToken }),
    );
    messages.unshift(...events.map(({ message = "" }) => message));
    if (!nextBackwardToken || nextBackwardToken === nextToken) break;
    nextToken = nextBackwardToken;
  }
  return messages;
}
