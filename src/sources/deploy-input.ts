import type { Aws } from "../aws/client/connection.ts";
import type { Finding } from "../core/finding.ts";
import type { Path } from "../template/syntax.ts";
import type { Template } from "../template/template.ts";
import type { StackSettings, UploadSettings } from "./settings.ts";

/** One stack to deploy, whatever it was read from. */
export interface DeployInput extends StackSettings, UploadSettings {
  stackName: string;
  body: string;
  template: Template;
  /** The file, line and column at which a part of the template was written. */
  placeOf?(path: Path): string;
  /** The nested templates, at any depth, whose object is named by a hash of its content, by that name. */
  nestedTemplates?: ReadonlyMap<string, Template>;
  terminationProtection?: boolean;
  /** Uploads what the template refers to. It runs only when a change set is needed. */
  publish?(aws: Aws, options?: PublishOptions): Promise<Published>;
}

export interface PublishOptions {
  /** Leaves out code and images, which CloudFormation does not read until it executes. */
  isForPlan?: boolean;
  onUpload?(what: string): void;
  onNotice?(finding: Finding): void;
}

export interface Published {
  /** Set when the template itself was among the uploads. */
  templateUrl?: string;
}
