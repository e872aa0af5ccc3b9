/** What the simulated account does wrong. Everything left out is healthy and quick. */
export interface Scenario {
  /** By the image's exact text. */
  images?: Record<string, ImageBehaviour>;
  /** By logical id. */
  resources?: Record<string, ResourceBehaviour>;
  /** By the logical id of an ECS service. */
  services?: Record<string, ServiceBehaviour>;
  /** IAM actions that every caller is denied, such as `ecs:DescribeServices` or `logs:*`. */
  deny?: string[];
}

export interface ImageBehaviour {
  /** The container starts, then exits with this code. */
  exitCode?: number;
  outOfMemory?: boolean;
  /** The registry has no such image. */
  pullError?: boolean;
  /** There is no network route to the registry. */
  pullBlocked?: boolean;
  secretUnreadable?: boolean;
  wrongArchitecture?: boolean;
  /** The container runs and fails its health checks. */
  unhealthy?: boolean;
  /** There is no capacity, so no task is ever started. */
  unplaceable?: boolean;
  /** What the container prints. */
  logs?: string[];
  /** How long its lines take to reach CloudWatch Logs. */
  logDelaySeconds?: number;
  /** How many empty pages a reader of its log gets first. */
  emptyLogPages?: number;
  /** How long a task is pending. */
  startSeconds?: number;
  /** How long it runs before it exits or fails its health checks. */
  runSeconds?: number;
}

export interface ResourceBehaviour {
  seconds?: number;
  fail?: Array<"create" | "update" | "delete" | "rollback">;
}

export interface ServiceBehaviour {
  /** What CloudFormation does once the circuit breaker has tripped. Default: `fails`. */
  afterRollback?: "fails" | "hangs" | "succeeds";
  /** How long CloudFormation takes to notice what ECS did. */
  trailSeconds?: number;
  /** How long ECS takes to show an update that CloudFormation has reported. */
  appearSeconds?: number;
}
