import { groupBy } from "../../../core/data.ts";
import { resourcesOf, type Template } from "../../../template/template.ts";
import { typeFacts } from "../../../template/type-facts.ts";
import { canBeRead } from "../../cloud-control/readable.ts";
import { isTrue } from "../../cloud-control/values.ts";
import type { World } from "../../world.ts";
import { type ChangeSetAddress, requireChangeSet } from "../changes/change-set.ts";
import { unlessEmpty } from "../describe-stack.ts";
import { bracketed, validationError } from "../errors.ts";
import { requireStack } from "../stacks.ts";
import { iamCapability } from "../templates/capabilities.ts";
import { defaultOf } from "../templates/parameters.ts";
import { parseBody, readBody, type TemplateInput } from "../templates/read.ts";
import { declaredTransforms, usesTransforms } from "../templates/transforms.ts";
import { validateTemplate } from "../templates/validate.ts";

/** Every character outside ASCII comes back as a question mark. */
export function GetTemplate(input: ChangeSetAddress & { TemplateStage?: string }, world: World) {
  if (!input.ChangeSetName && !input.StackName)
    throw validationError("StackName is required if ChangeSetName is not specified.");
  const { deployment } = input.ChangeSetName
    ? requireChangeSet(world, input)
    : requireStack(world, input.StackName, "withId");
  const body = input.TemplateStage === "Original" ? deployment.originalBody : deployment.processedBody;
  return { TemplateBody: body.replace(/\P{ASCII}/gu, "?"), StagesAvailable: ["Original", "Processed"] };
}

/** No transform is run, so a template that has one is hardly checked. */
function checkedTemplate(world: World, input: TemplateInput): Template {
  const template = parseBody(readBody(world, input));
  if (!usesTransforms(template)) validateTemplate(template);
  return { ...template, Resources: template.Resources ?? {} };
}

function outline(template: Template) {
  const iam = iamCapability({ Resources: Object.fromEntries(resourcesOf(template)) });
  const transforms = declaredTransforms(template);
  return {
    Description: template.Description,
    Capabilities: unlessEmpty(
      [iam?.capability ?? [], transforms.length > 0 ? "CAPABILITY_AUTO_EXPAND" : []].flat(),
    ),
    CapabilitiesReason: iam && `The following resource(s) require capabilities: ${bracketed(iam.types)}`,
    DeclaredTransforms: unlessEmpty(transforms),
  };
}

function declarationsOf({ Parameters = {} }: Template) {
  return Object.entries(Parameters).map(([ParameterKey, parameter]) => ({
    parameter,
    common: {
      ParameterKey,
      DefaultValue: defaultOf(parameter),
      NoEcho: isTrue(parameter.NoEcho),
      Description: parameter.Description,
    },
  }));
}

export function ValidateTemplate(input: TemplateInput, world: World) {
  const template = checkedTemplate(world, input);
  return { ...outline(template), Parameters: declarationsOf(template).map(({ common }) => common) };
}

export function GetTemplateSummary(input: TemplateInput & { StackName?: string }, world: World) {
  const stack = input.StackName ? requireStack(world, input.StackName, "withId") : undefined;
  if (stack?.status === "REVIEW_IN_PROGRESS")
    throw validationError("GetTemplateSummary cannot be called on REVIEW_IN_PROGRESS stacks.");
  const template = stack?.deployment.template ?? checkedTemplate(world, input);
  const byType = groupBy(resourcesOf(template), ([, { Type }]) => Type);
  return {
    ...outline(template),
    Version: template.AWSTemplateFormatVersion ?? "2010-09-09",
    Metadata: template.Metadata && JSON.stringify(template.Metadata),
    Parameters: declarationsOf(template).map(({ common, parameter }) => ({
      ...common,
      ParameterType: parameter.Type,
      ParameterConstraints: { AllowedValues: parameter.AllowedValues },
    })),
    ResourceTypes: [...byType.keys()],
    ResourceIdentifierSummaries: [...byType]
      .filter(([type]) => canBeRead(type))
      .map(([type, resources]) => ({
        ResourceType: type,
        LogicalResourceIds: resources.map(([logicalId]) => logicalId),
        ResourceIdentifiers: typeFacts(type).identifiers,
      })),
  };
}
