import type { Deployment, Service, ServiceDeployment, Task } from "@aws-sdk/client-ecs";
import { oldestFirst, timeOf } from "./adoption.ts";
import { imagesOf, type ServiceAddress } from "./ecs-reader.ts";
import type { EcsFact, EcsPhase, EcsRollbackReport, EcsRollbackVerdict, EcsVerdict } from "./events.ts";
import { Evidence, type Sources } from "./evidence.ts";
import { Narrator } from "./narrator.ts";
import { isDeleted, ReleaseFinder } from "./release-finder.ts";
import {
  isEcsRollback,
  judgeRelease,
  judgeRollback,
  type Release,
  type Standing,
  successorOf,
  waitOf,
} from "./rollout.ts";
import { finishedAt, type ServiceUpdate } from "./service-update.ts";
import { StoppedTaskFeed } from "./stopped-task-feed.ts";
import { conclude, concludeRollback } from "./verdict.ts";

/** What a service does later than this after CloudFormation finished with it is another story. */
const AFTERMATH_MS = 5 * 60_000;

interface Rollback {
  since: number;
  deploymentIds: Set<string | undefined>;
  state: EcsRollbackReport["state"];
}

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
  #hasStartedTask = false;
  #mostFailedTasks = 0;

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

  /** Evidence that the release is doomed. ECS's own count resets, so it serves only where there is no task to count. */
  get failureCount(): number {
    if (this.#standing.state === "succeeded") return 0;
    const { release } = this.#evidence;
    if (release.stoppedTasks > 0) return release.count("tasks");
    return this.#hasStartedTask ? 0 : Math.max(release.count("placements"), this.#mostFailedTasks);
  }

  /** Comes before the look at the service, so that the look knows of every deployment that started one of them. */
  async readTasks(isLast: boolean): Promise<void> {
    if (!this.#finder.release?.id) return;
    this.#tasks.push(...(await (isLast ? this.#feed.rest() : this.#feed.next())));
  }

  async adopt(update: ServiceUpdate, service: Service, isLast: boolean): Promise<void> {
    const wasAdopted = this.#finder.release !== undefined;
    this.#service = service;
    this.#tasks.push(...(await this.#finder.search(update, service)));
    if (!wasAdopted) await this.readTasks(isLast);
  }

  async observe(update: ServiceUpdate, record: ServiceDeployment | undefined): Promise<void> {
    const { release } = this.#finder;
    if (!release) return;
    this.#record = record ?? this.#record;
    const sighting = { service: this.#service, record: this.#record };
    this.#standing = judgeRelease(this.#standing, release, update, sighting);
    const successor = this.#followRollback(release, update);

    await this.#announce("release", release.taskDefinition);
    await this.#weigh("release", release, update);
    if (this.#standing.state !== "in-progress") {
      const { state } = this.#standing;
      const reason = this.#standing.state === "failed" ? this.#standing.reason : undefined;
      this.#narrator.say(
        "release ended",
        { type: "ecs-rollout-ended", phase: "release", state, reason },
        state,
      );
    }
    if (successor) await this.#announce("rollback", successor.taskDefinition);
    await this.#weigh("rollback", release, update);
    this.#tasks = [];
    this.#showProgress(release, successor);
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

  #followRollback(release: Release, update: ServiceUpdate): Deployment | undefined {
    const successor = successorOf(release, this.#service);
    const isByEcs = isEcsRollback(this.#standing);
    const isLater = timeOf(successor?.createdAt) > (finishedAt(update) ?? Infinity);
    if (!successor || isLater || !(isByEcs || update.rollback)) return undefined;
    const state = judgeRollback(successor, release, { service: this.#service, record: this.#record });
    const startedAt = this.#record?.rollback?.startedAt ?? successor.createdAt;
    const since = Math.max(release.createdAt, timeOf(startedAt));
    this.#rollback = { since, deploymentIds: new Set(), ...this.#rollback, state };
    this.#rollback.deploymentIds.add(successor.id);
    if (isByEcs && state !== "in-progress") this.#rolledBackAt ??= this.#sources.aws.clock.now();
    return successor;
  }

  async #announce(phase: EcsPhase, taskDefinition: string | undefined): Promise<void> {
    const images = imagesOf(await this.#sources.reader.taskDefinition(taskDefinition));
    this.#narrator.say(
      `${phase} started`,
      { type: "ecs-rollout-started", phase, taskDefinition, images },
      "",
    );
  }

  /** Takes in the tasks and service events of one phase. */
  async #weigh(phase: EcsPhase, release: Release, update: ServiceUpdate): Promise<void> {
    const horizon = (finishedAt(update) ?? Infinity) + AFTERMATH_MS;
    const rollback = this.#rollback;
    const isOwn = ({ startedBy, createdAt }: Task) =>
      phase === "release"
        ? startedBy === release.id
        : rollback?.deploymentIds.has(startedBy) && timeOf(createdAt) >= rollback.since;
    for (const task of oldestFirst(this.#tasks.filter(isOwn))) {
      if (timeOf(task.stoppingAt) <= horizon) await this.#evidence[phase].addTask(task, this.#service);
    }
    const until = phase === "release" && rollback ? rollback.since : horizon;
    for (const message of this.#narrator.serviceEvents(this.#service, update.release.since, until)) {
      this.#evidence[phase].addMessage(message);
    }
  }

  #showProgress(release: Release, successor: Deployment | undefined): void {
    const own = this.#service.deployments?.find(({ id }) => id === release.id);
    this.#hasStartedTask ||= (own?.runningCount ?? 0) > 0;
    this.#mostFailedTasks = Math.max(this.#mostFailedTasks, own?.failedTasks ?? 0);
    const waiting = waitOf(this.#record);
    if (successor && this.#rollback) {
      const { state } = this.#rollback;
      const failed = this.#evidence.rollback.count("tasks");
      this.#narrator.progress("rollback", successor, this.#service, { failed, waiting });
      if (state === "in-progress") return;
      this.#narrator.say("rollback ended", { type: "ecs-rollout-ended", phase: "rollback", state });
    } else if (own) {
      const breaker = this.#record?.deploymentCircuitBreaker;
      const threshold = (breaker?.status !== "DISABLED" && breaker?.threshold) || undefined;
      this.#narrator.progress("release", own, this.#service, {
        failed: this.failureCount,
        threshold,
        waiting,
      });
    }
  }
}
