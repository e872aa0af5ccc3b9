import type { AwsOperationOptions } from "../aws/options.ts";
import type { OperationOptions } from "../core/operation.ts";
import type { StackSettings, UploadSettings } from "../sources/settings.ts";
import type { StackEvent } from "./events.ts";

export interface StackOperationOptions extends AwsOperationOptions, OperationOptions<StackEvent> {}

export interface StackOptions extends StackOperationOptions {
  /** A name or an ARN. */
  stackName: string;
}

/** How a change set is guarded and supervised. */
export interface ExecutionOptions {
  /** Resources whose data may be lost, by logical id, or by path inside nested stacks (`Backend/Db`). */
  allowDataLoss?: string[];
  /** The codes of predictions not to make, such as `PINNED_NAME`. The data-loss guard is not one. */
  skipCheck?: string[];
  /** Cancels the update once this many tasks of one service have failed. */
  cancelAfterFailures?: number;
  /**
   * How long CloudFormation gets to notice that ECS rolled a service back, before the update is cancelled.
   * @default 300_000
   */
  hungGraceMs?: number;
  disableRollback?: boolean;
}

export interface PlanOptions
  extends StackOperationOptions,
    StackSettings,
    UploadSettings,
    Pick<ExecutionOptions, "skipCheck"> {
  stackName?: string;
  /** Give one of `templateFile`, `templateBody` and `changeSet`. */
  templateFile?: string;
  templateBody?: string;
  /** A change set that exists already: its ARN, or its name together with `stackName`. */
  changeSet?: string;
  /** Also puts back what was changed outside CloudFormation. With no template, the stack keeps the one it has. */
  revertDrift?: boolean;
}

export interface DeployOptions extends PlanOptions, ExecutionOptions {
  /**
   * With `false`, the change set is left for review and its ARN is in the result.
   * @default true
   */
  execute?: boolean;
  /** Throws instead of returning `unchanged`. */
  failIfUnchanged?: boolean;
}

export interface DestroyOptions extends StackOptions, Pick<ExecutionOptions, "allowDataLoss"> {
  /** Consents to deleting the stack, but not to losing data: that takes `allowDataLoss`. */
  yes?: boolean;
  roleArn?: string;
}
