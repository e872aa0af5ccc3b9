import { setMaxListeners } from "node:events";
import { CloudFormationClient } from "@aws-sdk/client-cloudformation";
import { NodeHttpHandler } from "@smithy/node-http-handler";
import type { HttpHandlerOptions, MiddlewareStack } from "@smithy/types";
import type { Clock } from "../core/clock.ts";
import { invalid } from "../core/errors.ts";
import type { Command } from "../core/finding.ts";
import { recordAction } from "./aws-errors.ts";
import type { AwsOptions } from "./options.ts";
import { RequestBudget } from "./request-budget.ts";

interface SdkClient {
  middlewareStack: Pick<MiddlewareStack<object, object>, "add">;
}
type ClientClass<Client> = new (config: object) => Client;

/** What all the connections of one run have in common. */
interface Shared {
  clock: Clock;
  options: AwsOptions;
  http: NodeHttpHandler;
  budgets: Map<string, RequestBudget>;
}

interface Scope {
  region: string;
  credentials: NonNullable<AwsOptions["credentials"]>;
  /** Aborts every request and every wait between retries. */
  signal: AbortSignal;
}

const CLEANUP_MS = 30_000;
const HURRIED_CLEANUP_MS = 5_000;

/** SDK clients for one identity and region, which share sockets, credentials and the request budget. */
export class Aws {
  readonly region: string;
  readonly signal: AbortSignal;
  readonly clock: Clock;
  readonly #shared: Shared;
  readonly #scope: Scope;
  readonly #clients = new Map<string, unknown>();

  static async connect(options: AwsOptions, clock: Clock, signal: AbortSignal): Promise<Aws> {
    const { profile, credentials } = options;
    const region = options.region || process.env.AWS_REGION || process.env.AWS_DEFAULT_REGION || undefined;
    const { config } = new CloudFormationClient({ region, profile, credentials });
    const resolvedRegion = await config.region().catch((cause: unknown) => {
      const remedy = "Pass --region, set AWS_REGION, or give the profile a region.";
      throw invalid("NO_REGION", region ? `${region} is not a region.` : "No region is set.", {
        remedy,
        cause,
      });
    });
    const http = new NodeHttpHandler({ connectionTimeout: 10_000, socketTimeout: 30_000 });
    const scope = { region: resolvedRegion, credentials: config.credentials, signal };
    return new Aws({ clock, options, http, budgets: new Map() }, scope);
  }

  private constructor(shared: Shared, scope: Scope) {
    this.#shared = shared;
    this.#scope = scope;
    this.region = scope.region;
    this.signal = scope.signal;
    // Every request and wait in flight listens to it.
    setMaxListeners(0, scope.signal);
    this.clock = shared.clock;
  }

  get cloudFormation(): CloudFormationClient {
    return this.client("cloudformation", CloudFormationClient);
  }

  get hasCustomEndpoint(): boolean {
    const { AWS_ENDPOINT_URL, AWS_ENDPOINT_URL_S3 } = process.env;
    return Boolean(this.#shared.options.endpointUrl || AWS_ENDPOINT_URL || AWS_ENDPOINT_URL_S3);
  }

  /** `service` is the prefix of its IAM actions. Callers import the class, so an unused SDK is never loaded. */
  client<Client>(service: string, Class: ClientClass<Client>, extraConfig: object = {}): Client {
    if (!this.#clients.has(service)) {
      const client = new Class({ ...this.#configFor(service), ...extraConfig });
      (client as SdkClient).middlewareStack.add(recordAction(service), { step: "initialize" });
      this.#clients.set(service, client);
    }
    return this.#clients.get(service) as Client;
  }

  with(changes: Partial<Scope>): Aws {
    return new Aws(this.#shared, { ...this.#scope, ...changes });
  }

  /** For tidying up, which must still work for a moment after the operation was aborted. */
  forCleanup(): Aws {
    return this.with({ signal: AbortSignal.timeout(this.signal.aborted ? HURRIED_CLEANUP_MS : CLEANUP_MS) });
  }

  /** A command to suggest, with the flags that send it to this same account and region. */
  command(...words: Command): Command {
    const { profile, endpointUrl } = this.#shared.options;
    return [
      ...words,
      ...["--region", this.region],
      ...(profile ? ["--profile", profile] : []),
      ...(endpointUrl ? ["--endpoint-url", endpointUrl] : []),
    ];
  }

  close(): void {
    this.#shared.http.destroy();
  }

  #configFor(service: string): object {
    const { options, http, budgets, clock } = this.#shared;
    const { region, credentials, signal } = this.#scope;
    const budget = budgets.get(`${service} ${region}`) ?? new RequestBudget(clock);
    budgets.set(`${service} ${region}`, budget);
    return {
      region,
      credentials,
      profile: options.profile,
      endpoint: options.endpointUrl,
      retryStrategy: budget.retryStrategy(signal),
      requestHandler: {
        handle: (request: Parameters<NodeHttpHandler["handle"]>[0], rest: HttpHandlerOptions) =>
          http.handle(request, { ...rest, abortSignal: signal }),
      },
    };
  }
}
