import { dirname, resolve } from "node:path";
import type { Aws } from "../../aws/client/connection.ts";
import { messageOf } from "../../core/errors.ts";
import type { Published, PublishOptions } from "../deploy-input.ts";
import { readAssembly } from "./assembly.ts";
import { Environments } from "./environments.ts";
import { createPublisher } from "./publish-assets.ts";
import { readStackFiles } from "./stack-files.ts";

/**
 * Uploads the files that a synthesised template refers to, when it is deployed without its app. A pipeline may
 * have published them already with other rights than ours, so a failure here stops nothing.
 */
export async function publishFilesOf(
  aws: Aws,
  templatePath: string,
  options: PublishOptions = {},
): Promise<Published> {
  try {
    const { stacks } = await readAssembly(dirname(templatePath));
    const stack = stacks.find(({ templateFullPath }) => resolve(templateFullPath) === resolve(templatePath));
    if (!stack) return {};
    const environments = new Environments(aws, (finding) => options.onNotice?.(finding));
    const environment = await environments.of(stack);
    if (!environment.isCallersAccount || environment.region !== aws.region) return {};
    const skip = readStackFiles(stack).templateAsset?.id;
    await createPublisher(
      environments,
      aws.signal,
    )({ ...options, stack, environment, skip, runsNothing: true });
  } catch (error) {
    aws.signal.throwIfAborted();
    options.onNotice?.({
      code: "ASSETS_NOT_PUBLISHED",
      message: "The template's CDK assets were not all uploaded. The deploy needs them to be there already.",
      evidence: [messageOf(error)],
    });
  }
  return {};
}
