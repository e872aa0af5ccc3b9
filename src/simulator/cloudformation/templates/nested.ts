import type { JsonObject } from "../../../template/template.ts";
import { generatedName } from "../../cloud-control/identity.ts";
import { asList, asObject, textOf } from "../../cloud-control/values.ts";
import type { World } from "../../world.ts";
import { validationError } from "../errors.ts";
import { type Deployment, NESTED_STACK, type Stack } from "../model.ts";
import { newStack } from "../stacks.ts";
import { prepareDeployment } from "./prepare.ts";

/** Stops a template that nests itself. */
const MAX_DEPTH = 20;

const depthOf = ({ parent }: Stack): number => (parent ? depthOf(parent) + 1 : 0);

export const newChild = (world: World, parent: Stack, logicalId: string) =>
  newStack(world, generatedName(NESTED_STACK, parent.name, logicalId), parent);

/** What a nested stack resource asks of its child, which inherits the parent's tags, role and capabilities. */
export function prepareChild(
  world: World,
  child: Stack,
  parent: Deployment,
  properties: JsonObject,
): Deployment {
  if (depthOf(child) > MAX_DEPTH) throw validationError("Stacks are nested too deeply.");
  const ownTags = asList(properties.Tags).map(asObject);
  const tags = new Map([...parent.tags, ...ownTags].map(({ Key, Value }) => [textOf(Key), textOf(Value)]));
  return prepareDeployment(world, child, {
    TemplateURL: textOf(properties.TemplateURL),
    Parameters: Object.entries(asObject(properties.Parameters)).map(([ParameterKey, value]) => ({
      ParameterKey,
      ParameterValue: asList(value).map(textOf).join(","),
    })),
    Tags: [...tags].map(([Key, Value]) => ({ Key, Value })),
    Capabilities: parent.capabilities,
    RoleARN: parent.roleArn,
    DeploymentMode: parent.drifted && "REVERT_DRIFT",
    DeploymentConfig: parent.deploymentConfig,
  });
}
