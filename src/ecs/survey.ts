import type { Aws } from "../aws/client/connection.ts";
import type { NoticeEvent } from "../core/operation.ts";
import { Access } from "./access.ts";
import { EcsReader } from "./ecs-reader.ts";
import type { EcsEvent } from "./events.ts";
import type { Sources } from "./evidence.ts";
import type { ServiceUpdate } from "./service-update.ts";
import { Supervisor } from "./supervisor.ts";

/** One service of the stack: what CloudFormation has said about it, and who follows it in ECS. */
export interface Watched {
  path: string;
  stackId: string;
  update: ServiceUpdate;
  /** The update as it stood at the last look. */
  lookedAt?: ServiceUpdate;
  supervisor?: Supervisor;
  /** An old-format ARN that does not lead to exactly one service. */
  lostArn?: string;
}

/** Looks at many services at once, so that they share calls wherever ECS takes a batch. */
export class Survey {
  readonly #sources: Sources;
  readonly #emit: (event: EcsEvent | NoticeEvent) => void;

  constructor(aws: Aws, closing: AbortSignal, emit: (event: EcsEvent | NoticeEvent) => void) {
    const access = new Access(aws, emit);
    this.#sources = { aws, access, closing, reader: new EcsReader(aws, access) };
    this.#emit = emit;
  }

  async look(watched: Watched[], isLast: boolean): Promise<void> {
    const { reader, access } = this.#sources;
    if (isLast) access.reopen();
    const prepared = await Promise.all(watched.map((one) => this.#prepare(one, isLast)));
    const supervised = prepared.filter((one) => one !== undefined);

    const services = await reader.services(supervised.map(({ supervisor }) => supervisor.address));
    const seen = supervised.filter(({ supervisor }) => services.has(supervisor.address));
    await Promise.all(
      seen.map(({ supervisor, update }) =>
        supervisor.adopt(update, services.get(supervisor.address) ?? {}, isLast),
      ),
    );

    const records = await reader.records(seen.flatMap(({ supervisor }) => supervisor.recordArn ?? []));
    await Promise.all(
      seen.map(({ supervisor, update }) => {
        const record = records.find(
          ({ serviceDeploymentArn }) => serviceDeploymentArn === supervisor.recordArn,
        );
        return supervisor.observe(update, record);
      }),
    );
  }

  async #prepare(watched: Watched, isLast: boolean) {
    const { update } = watched;
    watched.lookedAt = update;
    if (watched.supervisor?.address.arn !== update.serviceArn)
      watched.supervisor = await this.#supervise(watched);
    const { supervisor } = watched;
    await supervisor?.readTasks(isLast);
    return supervisor && { supervisor, update };
  }

  async #supervise(watched: Watched): Promise<Supervisor | undefined> {
    const { path: service, update } = watched;
    if (!update.serviceArn || update.serviceArn === watched.lostArn) return undefined;
    const addresses = await this.#sources.reader.locate(update.serviceArn);
    if (addresses?.length === 1 && addresses[0]) {
      return new Supervisor(this.#sources, addresses[0], (fact) => this.#emit({ ...fact, service }));
    }
    if (!addresses) return undefined;
    watched.lostArn = update.serviceArn;
    const message = `The rollout of ${service} cannot be shown: its old-format ARN fits ${addresses.length} services.`;
    this.#emit({ type: "notice", code: "ECS_CLUSTER_UNKNOWN", message, evidence: [update.serviceArn] });
    return undefined;
  }
}
