import type { Service, ServiceDeployment, Task } from "@aws-sdk/client-ecs";
import { oldestFirst, timeOf } from "./adoption.ts";
import { imagesOf, type ServiceAddress } from "./ecs-reader.ts";
import type { EcsFact, EcsPhase, EcsRollbackVerdict, EcsVerdict } from "./events.ts";
import { Evidence, type Sources } from "./evidence.ts";
import { Narrator } from "./narrator.ts";
import { isDeleted, ReleaseFinder } from "./release-finder.ts";
import { judgeRollback, type Rollback, stoppedDuring } from "./rollback.ts";
import { deploymentOf, isEcsRollback, judgeRelease, type Release, type Standing, waitOf } from "./rollout.ts";
import { finishedAt, type ServiceUpdate } from "./service-update.ts";
import { StoppedTaskFeed } from "./stopped-task-feed.ts";
import { conclude, concludeRollback } from "./verdict.ts";

/** What a service does later than this after CloudFormation finished with it is another story. */
const AFTERMATH_MS = 5 * 60_000;
const MOST_UNEXPLAINED_TASKS = 100;

/** Follows the release of one service, and the rollback that may come after it. */
export class Supervisor {
  readonly address: ServiceAddress;
  readonly #sources: Sources;
  readonly #narrator: Narrator;
  readonly #feed: StoppedTaskFeed;
  readonly #finder: ReleaseFinder;
  readonly #evidence: Record<EcsPhase, Evidence>;
  #standing: Standing = { state: "in-progress" };
  #rollback: Rollback | undefined;
  #rolledBackAt: number | undefined;
  #service: Service = {};
  #record: ServiceDeployment | undefined;
  #tasks: Task[] = [];

  constructor(sources: Sources, address: ServiceAddress, emit: (fact: EcsFact) => void) {
    this.address = address;
    this.#sources = sources;
    this.#narrator = new Narrator(emit);
    this.#feed = new StoppedTaskFeed(sources.reader, address);
    this.#finder = new ReleaseFinder(sources.reader, address, this.#feed);
    const evidenceOf = (phase: EcsPhase) => new Evidence(sources, phase, emit);
    this.#evidence = { release: evidenceOf("release"), rollback: evidenceOf("rollback") };
  }

  /** The record to read with each look, while it can still change. */
  get recordArn(): string | undefined {
    return /^(ROLLBACK_)?(SUCCESSFUL|FAILED)$/.test(this.#record?.status ?? "")
      ? undefined
      : this.#finder.recordArn;
  }

  get isRollingOut(): boolean {
    if (!this.#finder.release || isDeleted(this.#service)) return false;
    return (this.#rollback ?? this.#standing).state === "in-progress";
  }

  get isWaiting(): boolean {
    return waitOf(this.#record) !== undefined;
  }

  get rollbackVerdict(): Omit<EcsRollbackVerdict, "service"> | undefined {
    return isEcsRollback(this.#standing) ? { finishedAt: this.#rolledBackAt } : undefined;
  }

  /** Evidence that the release is doomed. */
  get failureCount(): number {
    return this.#standing.state === "succeeded" ? 0 : this.#evidence.release.failureCount;
  }

  async readTasks(isLast: boolean): Promise<void> {
    if (!this.#finder.release?.id) return;
    this.#tasks.push(...(await (isLast ? this.#feed.rest() : this.#feed.next())));
  }

  async adopt(update: ServiceUpdate, service: Service, isLast: boolean): Promise<void> {
    const wasAdopted = this.#finder.release?.id !== undefined;
    this.#service = service;
    this.#tasks.push(...(await this.#finder.search(update, service)));
    if (!wasAdopted) await this.readTasks(isLast);
  }

  async observe(update: ServiceUpdate, record: ServiceDeployment | undefined): Promise<void> {
    const { release } = this.#finder;
    if (!release) return;
    this.#record = record ?? this.#record;
    const sighting = { service: this.#service, record: this.#record };
    const standing = judgeRelease(this.#standing, release, update, sighting);
    const rollback = judgeRollback(this.#rollback, { release, standing, update }, sighting);
    [this.#standing, this.#rollback] = [standing, rollback];
    const hasRolledBack = isEcsRollback(standing) && rollback && rollback.state !== "in-progress";
    this.#rolledBackAt = hasRolledBack ? (this.#rolledBackAt ?? this.#sources.aws.clock.now()) : undefined;

    const tasks = oldestFirst(this.#tasks);
    const horizon = (finishedAt(update) ?? Infinity) + AFTERMATH_MS;
    const ofRelease = tasks.filter(({ startedBy }) => startedBy && startedBy === release.id);
    const others = tasks.filter(({ startedBy }) => startedBy !== release.id);
    await this.#announce("release", release);
    await this.#weigh("release", ofRelease, update, horizon);
    // The record outlasts the deployment, which may be gone before its last failure was seen.
    this.#evidence.release.addCounts({ failedTasks: this.#record?.deploymentCircuitBreaker?.failureCount });
    if (!rollback) this.#showRelease(release);
    this.#narrator.ended("release", standing);
    if (rollback) {
      const ofRollback = others.filter((task) => stoppedDuring(rollback, update, task));
      if (rollback.deployment) await this.#announce("rollback", rollback.deployment);
      await this.#weigh("rollback", ofRollback, update, horizon);
      this.#showRollback(rollback);
    }
    // ECS can show a rollback's tasks before CloudFormation's events say that it is one.
    this.#tasks = rollback ? [] : others.slice(-MOST_UNEXPLAINED_TASKS);
  }

  async verdict(
    service: string,
    update: ServiceUpdate,
    deploySucceeded?: boolean,
  ): Promise<EcsVerdict | undefined> {
    const { release } = this.#finder;
    if (!release) return undefined;
    const state = concludeRollback(this.#rollback?.state, update);
    return {
      service,
      serviceArn: this.address.arn,
      taskDefinition: release.taskDefinition,
      ...conclude(this.#standing, update, deploySucceeded),
      stoppedTasks: this.#evidence.release.stoppedTasks,
      failures: await this.#evidence.release.failures(),
      rollback: state && { state, failures: await this.#evidence.rollback.failures() },
    };
  }

  async #announce(phase: EcsPhase, deployment: Pick<Release, "id" | "taskDefinition">): Promise<void> {
    const images = imagesOf(await this.#sources.reader.taskDefinition(deployment.taskDefinition));
    this.#narrator.started(phase, deployment, images);
  }

  /** Takes in the tasks and service events of one phase. */
  async #weigh(phase: EcsPhase, tasks: Task[], update: ServiceUpdate, horizon: number): Promise<void> {
    const evidence = this.#evidence[phase];
    const until = (phase === "release" && this.#rollback?.since) || horizon;
    const messages = this.#narrator.serviceEvents(this.#service, update.release.since, until);
    await evidence.add(
      tasks.filter(({ stoppingAt }) => timeOf(stoppingAt) <= horizon),
      messages,
      this.#service,
    );
  }

  #showRelease(release: Release): void {
    const own = deploymentOf(release, this.#service);
    if (!own) return;
    this.#evidence.release.addCounts(own);
    this.#narrator.progress("release", own, this.#service, this.#record, this.failureCount);
  }

  #showRollback({ deployment, state }: Rollback): void {
    if (deployment) {
      const evidence = this.#evidence.rollback;
      evidence.addCounts(deployment);
      this.#narrator.progress("rollback", deployment, this.#service, this.#record, evidence.failureCount);
    }
    this.#narrator.ended("rollback", { state });
  }
}
