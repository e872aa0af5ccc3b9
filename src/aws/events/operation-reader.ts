import { ignoring, isMissingStack } from "../aws-errors.ts";
import type { Aws } from "../client/connection.ts";
import { isBusy, isCleaningUp, NESTED_STACK } from "../stack-status.ts";
import { eventPages } from "./event-pages.ts";
import { beginsOperation, type OperationEvents } from "./find-operation.ts";
import type { ResourceEvent } from "./resource-event.ts";

interface Stream {
  stackId: string;
  path: string;
  seen: Set<string>;
  /** From the stack's own latest event. */
  status?: string;
  /** Whether its parent says that it is at work, or has said something since we last read it. */
  isAtWork: boolean;
  hasNews: boolean;
  children: Map<string, Stream>;
}

/** Reads the events of one operation, nested stacks included: every page, none twice, and none of any other. */
export class OperationReader {
  readonly start: ResourceEvent;
  /** The root's last event, once the operation is over. */
  end: ResourceEvent | undefined;
  /** How many stacks the last `read` had to ask about. */
  stacksRead = 1;
  readonly #aws: Aws;
  readonly #root: Stream;
  #unread: ResourceEvent[] | undefined;

  constructor(aws: Aws, events: OperationEvents) {
    this.#aws = aws;
    this.start = events[0];
    this.#root = newStream(this.start.stackId, "");
    this.#unread = events;
  }

  get status(): string {
    return this.#root.status ?? this.start.status;
  }

  /** What has happened since the last call, oldest first. */
  async read(): Promise<ResourceEvent[]> {
    const fresh = this.#unread ?? (await this.#fetch(this.#root));
    this.#unread = undefined;
    this.stacksRead = 1;
    const own = this.#untilEnd(fresh);
    const events = [...(await this.#absorb(this.#root, own)), ...own];
    // The sort is stable, so at equal times a nested stack's cause stays ahead of its parent's echo.
    const sorted = events.sort((a, b) => Date.parse(a.timestamp) - Date.parse(b.timestamp));
    return this.end ? sorted.filter((event) => event.timestamp <= (this.end?.timestamp ?? "")) : sorted;
  }

  #untilEnd(events: ResourceEvent[]): ResourceEvent[] {
    let status = this.#root.status;
    for (const [index, event] of events.entries()) {
      if (!event.isStack) continue;
      if (!isBusy(event.status) || (status !== undefined && beginsOperation(event, status))) {
        this.end = event;
        return events.slice(0, index + 1);
      }
      status = event.status;
    }
    return events;
  }

  /** Takes in one stack's new events, and gives those of the nested stacks that may have any. */
  async #absorb(stream: Stream, events: ResourceEvent[]): Promise<ResourceEvent[]> {
    for (const event of events) {
      stream.seen.add(event.eventId);
      if (event.isStack) stream.status = event.status;
      else if (event.resourceType === NESTED_STACK && event.physicalId?.startsWith("arn:")) {
        const child = stream.children.get(event.physicalId) ?? newStream(event.physicalId, event.path);
        stream.children.set(
          event.physicalId,
          Object.assign(child, { isAtWork: isBusy(event.status), hasNews: true }),
        );
      }
    }
    const due = [...stream.children.values()].filter((child) => this.#isDue(child));
    return (await Promise.all(due.map((child) => this.#readNested(child)))).flat();
  }

  /** A nested stack that has finished its part waits, still busy, for the root to begin cleaning up. */
  #isDue(child: Stream): boolean {
    const mayCleanUp = this.end !== undefined || isCleaningUp(this.status);
    return child.isAtWork || child.hasNews || (mayCleanUp && isBusy(child.status ?? ""));
  }

  async #readNested(child: Stream): Promise<ResourceEvent[]> {
    this.stacksRead += 1;
    child.hasNews = false;
    const events = (await this.#fetch(child).catch(ignoring(isMissingStack))) ?? [];
    return [...(await this.#absorb(child, events)), ...events];
  }

  async #fetch({ stackId, path, seen }: Stream): Promise<ResourceEvent[]> {
    const fresh = new Map<string, ResourceEvent>();
    reading: for await (const page of eventPages(this.#aws, stackId, path)) {
      for (const event of page) {
        if (event.eventId === this.start.eventId || event.timestamp < this.start.timestamp) break reading;
        // A late event can land behind one that we know, so the rest of the page is still read.
        if (!seen.has(event.eventId)) fresh.set(event.eventId, event);
      }
      if (page.some((event) => seen.has(event.eventId))) break;
    }
    return [...fresh.values()].reverse();
  }
}

function newStream(stackId: string, path: string): Stream {
  return { stackId, path, seen: new Set(), isAtWork: false, hasNews: false, children: new Map() };
}
