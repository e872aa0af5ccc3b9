import { ValidateTemplateCommand } from "@aws-sdk/client-cloudformation";
import { isAwsError } from "../../aws/aws-errors.ts";
import type { Aws } from "../../aws/connection.ts";
import type { DeployedTemplate } from "../../aws/deployed-template.ts";
import type { LiveResource, LiveStack } from "../../aws/stacks.ts";
import { own } from "../../core/data.ts";
import { invalid, refused } from "../../core/errors.ts";
import { parametersToSend } from "../../deploy/parameters.ts";
import type { DeployInput } from "../../sources/deploy-input.ts";
import { INLINE_LIMIT_BYTES } from "../../sources/stage-template.ts";
import { diffProperties } from "../../template/diff.ts";
import { resolveStatic } from "../../template/evaluate.ts";
import { isExpandedByAws } from "../../template/transforms.ts";
import { effectiveDeletionPolicy, typeFacts } from "../../template/type-facts.ts";
import { smallestSendable } from "../upload.ts";

// Once the targets are gone, a converge that cannot run is an outage. So it is checked before anything goes.

interface Converge {
  input: DeployInput;
  stack: LiveStack;
  deployed: DeployedTemplate;
  targets: string[];
  /** The resources that the removal leaves in the stack. */
  staying: LiveResource[];
  allowDataLoss: string[];
}

export async function requireDeployable(aws: Aws, converge: Converge): Promise<void> {
  const { input, stack, targets } = converge;
  parametersToSend(input, stack.parameters);
  if (!isExpandedByAws(input.template)) {
    const missing = targets.filter((target) => !own(input.template.Resources, target));
    if (missing.length > 0) {
      throw invalid("RESOURCE_NOT_IN_TEMPLATE", `The template has no ${missing.join(", ")} to re-create.`, {
        remedy:
          "To delete a resource for good, deploy the template. To keep it outside the stack, use repair forget.",
      });
    }
    requireNoOtherLoss(converge);
  }
  await requireValid(aws, input, input.capabilities ?? stack.capabilities);
}

function requireNoOtherLoss({ input, deployed, staying, allowDataLoss }: Converge): void {
  const isKept = (policy: Parameters<typeof resolveStatic>[0]) =>
    /^Retain/.test(String(resolveStatic(policy, deployed)));
  const lost = staying.filter(({ logicalId, resourceType }) => {
    const { holdsData, replacedBy } = typeFacts(resourceType);
    const [before, after] = [deployed, input].map(({ template }) => own(template.Resources, logicalId));
    if (!holdsData || !before || allowDataLoss.includes(logicalId)) return false;
    if (!after) return !isKept(effectiveDeletionPolicy(before));
    const differences = diffProperties(before.Properties, after.Properties);
    return (
      differences.some(({ property }) => replacedBy.includes(property)) && !isKept(after.UpdateReplacePolicy)
    );
  });
  if (lost.length === 0) return;
  const ids = lost.map(({ logicalId }) => logicalId).join(" ");
  throw refused(
    "DATA_LOSS",
    `The template would also delete or replace ${ids}, with its data. Nothing was changed.`,
    {
      remedy: `Leave that change out of the template, or accept the loss with: --allow-data-loss ${ids}`,
    },
  );
}

async function requireValid(aws: Aws, { body }: DeployInput, granted: string[]): Promise<void> {
  const TemplateBody = smallestSendable(body);
  // A larger one could only be checked by uploading it, and pre-flight only reads.
  if (Buffer.byteLength(TemplateBody) > INLINE_LIMIT_BYTES) return;
  const { Capabilities = [] } = await aws.cloudFormation
    .send(new ValidateTemplateCommand({ TemplateBody }))
    .catch((error) => {
      if (!isAwsError(error, "ValidationError")) throw error;
      throw invalid(
        "TEMPLATE_REJECTED",
        `CloudFormation rejects the template to converge to: ${error.message}`,
      );
    });
  const isGranted = (name: string) =>
    name === "CAPABILITY_AUTO_EXPAND" || granted.includes(name) || granted.includes("CAPABILITY_NAMED_IAM");
  const needed = Capabilities.filter((name) => !isGranted(name)).join(" ");
  if (!needed) return;
  throw invalid("CAPABILITIES_NEEDED", `The template to converge to needs ${needed}.`, {
    remedy: `Review its IAM resources, then add: --capabilities ${needed}`,
  });
}
