import { deploy, plan } from "../../deploy/deploy.ts";
import type { DeployOptions } from "../../deploy/options.ts";
import { readParameterOverrides } from "../../sources/parameters.ts";
import { readTags } from "../../sources/tags.ts";
import { stackView } from "../../views/stack-view.ts";
import { type AwsFlags, awsOptions } from "../aws-flags.ts";
import { run } from "../run.ts";

/** Flags that are spelled as the library's options pass straight through. */
interface DeployFlags extends AwsFlags, Omit<DeployOptions, "tags"> {
  parameterOverrides?: string[];
  tags?: string[];
  hungGrace?: number;
  executeChangeset?: boolean;
  failOnEmptyChangeset?: boolean;
}

export function deployCommand(flags: DeployFlags): Promise<void> {
  return run(flags, stackView, (host) => deploy({ ...deployOptions(flags), ...host }));
}

export function planCommand(flags: DeployFlags): Promise<void> {
  return run(flags, stackView, (host) => plan({ ...deployOptions(flags), ...host }));
}

function deployOptions(flags: DeployFlags): DeployOptions {
  return {
    ...flags,
    ...awsOptions(flags),
    parameters: flags.parameterOverrides && readParameterOverrides(flags.parameterOverrides),
    tags: flags.tags && readTags(flags.tags),
    hungGraceMs: flags.hungGrace,
    execute: flags.executeChangeset,
    failIfUnchanged: flags.failOnEmptyChangeset,
  };
}
