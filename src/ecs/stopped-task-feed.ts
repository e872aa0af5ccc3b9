import type { Task } from "@aws-sdk/client-ecs";
import type { EcsReader, ServiceAddress } from "./ecs-reader.ts";
import { hasToldAll } from "./stopped-task.ts";

const MOST_PAGES = 50;
/** Pages shift while they are read, so one pass can miss a task that is still listed. */
const PASSES_REMEMBERED = 20;

/**
 * Gives each of a service's stopped tasks once. ECS lists an hour's worth in no promised order, so a poll
 * reads one page and the next poll goes on from there: the cost of a poll stays level however many there are.
 */
export class StoppedTaskFeed {
  readonly #reader: EcsReader;
  readonly #address: ServiceAddress;
  /** Each task that was given, and the last pass through the list that held it. */
  readonly #given = new Map<string, number>();
  readonly #awaited = new Set<string>();
  #running: string[] = [];
  #pass = 0;
  #nextToken: string | undefined;

  constructor(reader: EcsReader, address: ServiceAddress) {
    this.#reader = reader;
    this.#address = address;
  }

  async next(): Promise<Task[]> {
    const wasCrowded = this.#nextToken !== undefined;
    await this.#readPage(this.#address.name);
    if (wasCrowded || this.#nextToken) await this.#noticeDepartures();
    return this.#describe(false);
  }

  /** Everything not yet given, even tasks that are still stopping. A deleted service's are found by cluster. */
  async rest({ isDeleted = false } = {}): Promise<Task[]> {
    this.#nextToken = undefined;
    for (let pages = 0; pages < MOST_PAGES; pages++) {
      await this.#readPage(isDeleted ? undefined : this.#address.name);
      if (!this.#nextToken) break;
    }
    const tasks = await this.#describe(true);
    return isDeleted ? tasks.filter(({ group }) => group === `service:${this.#address.name}`) : tasks;
  }

  async #readPage(serviceName: string | undefined): Promise<void> {
    const { cluster } = this.#address;
    const nextToken = this.#nextToken;
    const page = await this.#reader.taskPage({ cluster, serviceName, desiredStatus: "STOPPED", nextToken });
    this.#nextToken = page?.nextToken;
    if (!page) return;
    for (const arn of page.taskArns ?? []) {
      if (this.#given.has(arn)) this.#given.set(arn, this.#pass);
      else this.#awaited.add(arn);
    }
    if (page.nextToken) return;
    this.#pass += 1;
    for (const [arn, pass] of this.#given) if (this.#pass - pass > PASSES_REMEMBERED) this.#given.delete(arn);
  }

  /** In a long list a fresh stop can be many polls away, but it is missed from the running tasks at once. */
  async #noticeDepartures(): Promise<void> {
    const { cluster, name } = this.#address;
    const running = (await this.#reader.taskPage({ cluster, serviceName: name }))?.taskArns ?? [];
    for (const arn of this.#running)
      if (!running.includes(arn) && !this.#given.has(arn)) this.#awaited.add(arn);
    this.#running = running;
  }

  async #describe(isLast: boolean): Promise<Task[]> {
    const arns = [...this.#awaited];
    this.#awaited.clear();
    const tasks = (await this.#reader.tasks(this.#address.cluster, arns)) ?? [];
    const ready: Task[] = [];
    for (const task of tasks) {
      if (task.desiredStatus !== "STOPPED" || !task.taskArn) continue;
      const isOver = isLast || task.lastStatus === "STOPPED";
      if (isOver || hasToldAll(task, await this.#reader.taskDefinition(task.taskDefinitionArn))) {
        this.#given.set(task.taskArn, this.#pass);
        ready.push(task);
      } else this.#awaited.add(task.taskArn);
    }
    return ready;
  }
}
