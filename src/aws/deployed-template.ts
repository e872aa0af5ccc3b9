import { MASK } from "../core/mask.ts";
import { parseLiveTemplate } from "../template/parse.ts";
import type { Template } from "../template/template.ts";
import { parseArn, stackNameOf } from "./arn.ts";
import type { Aws } from "./connection.ts";
import { getTemplateBody, type LiveParameter } from "./stacks.ts";

/** A template that CloudFormation holds, with what is needed to evaluate its conditions. */
export interface DeployedTemplate {
  body: string;
  template: Template;
  /** A `NoEcho` parameter's value cannot be read back, and is `undefined`. */
  parameters: Record<string, string | undefined>;
  pseudo: Record<string, string>;
}

export async function readDeployedTemplate(
  aws: Aws,
  stackId: string,
  parameters: LiveParameter[],
  changeSetId?: string,
): Promise<DeployedTemplate> {
  const body = await getTemplateBody(aws, stackId, { changeSetId });
  const { partition, region, account } = parseArn(stackId);
  return {
    body,
    template: parseLiveTemplate(body),
    parameters: Object.fromEntries(
      parameters.map(({ key, value, resolvedValue }) => [
        key,
        value === MASK ? undefined : (resolvedValue ?? value),
      ]),
    ),
    pseudo: {
      "AWS::AccountId": account,
      "AWS::Partition": partition,
      "AWS::Region": region,
      "AWS::StackId": stackId,
      "AWS::StackName": stackNameOf(stackId),
    },
  };
}
