import { runAwsOperation } from "../../aws/operation.ts";
import { readProject } from "../../sources/cdk/project.ts";
import { allNeededBy, selectStacks } from "../../sources/cdk/select.ts";
import { destroyStack } from "../destroy.ts";
import type { AppResult } from "../events.ts";
import type { StackContext } from "../follow.ts";
import type { DestroyAppOptions } from "../options.ts";
import { membersOf, openApp, runStacks } from "./run-stacks.ts";

/** Deletes the chosen stacks of a CDK app and no others, each after those that depend on it, each under its guards. */
export async function destroyApp(options: DestroyAppOptions): Promise<AppResult> {
  const project = readProject(options.cwd);
  const profile = options.profile ?? project?.profile;
  return runAwsOperation({ ...options, profile }, async (context: StackContext) => {
    const { session, assembly } = await openApp(context, options, project);
    const members = membersOf(assembly, selectStacks(assembly, options).toReversed());
    const needs = new Map(members.map((member) => [member, allNeededBy([member.artifact])]));
    return runStacks(context, members, {
      concurrency: options.concurrency,
      after: ({ artifact }) => members.filter((member) => needs.get(member)?.has(artifact)),
      async act({ artifact, files }, own) {
        const { input, aws } = await session.open(artifact, files);
        const { roleArn = input.roleArn } = options;
        return destroyStack({ ...own, aws }, { ...options, stackName: input.stackName, roleArn });
      },
    });
  });
}
