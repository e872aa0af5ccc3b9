import { own } from "../../core/data.ts";
import { invalid } from "../../core/errors.ts";
import { advise, commandLine } from "../../core/finding.ts";
import { namesAnd } from "../../core/words.ts";
import { deployStack } from "../../deploy/stack/deploy-stack.ts";
import type { DeployInput } from "../../sources/deploy-input.ts";
import { parseLiveTemplate } from "../../template/parse.ts";
import { outcomeOfStep } from "../engine/attempts.ts";
import { parameterFlags } from "../engine/consent.ts";
import { journaledSettings } from "../engine/given-template.ts";
import type { Run } from "../engine/run.ts";
import type { Step } from "../engine/runner.ts";
import { smallestSendable } from "../engine/upload.ts";
import { keep } from "../journal/kept-text.ts";
import type { Leaving, RemovalRecord } from "../journal/record.ts";
import type { RepairResult } from "../options.ts";
import { locate, opened, type Position, requireAt } from "./position.ts";
import {
  describeSnapshot,
  restoresNewSnapshot,
  restoringProperty,
  scopeAfter,
  whereDataIs,
} from "./restoring.ts";
import { nameSnapshots } from "./snapshots.ts";
import { snapshotted } from "./templates.ts";

type RemovalRun = Run<RemovalRecord>;

/** The ordinary deploy, with its guards and its ECS tail. It pauses instead if a database would come up empty. */
export function convergeStep(record: RemovalRecord): Step<RemovalRecord> {
  const pauses = snapshotted(record).length > 0 && !record.startEmpty;
  const title = `Deploy ${record.given ? "your template" : "the original template"}`;
  return {
    name: "converge",
    title: pauses ? `${title}, pausing first if a database would come up empty` : title,
    isDone: async (run) => (await outcomeOfStep(run, "converge"))?.status === "UPDATE_COMPLETE",
    async apply(run) {
      const { context, options, given } = run.session;
      const position = await locate(run);
      requireAt(run, position, "removed");
      await nameSnapshots(run);
      if (given)
        await run.save({
          given: {
            ...journaledSettings(given),
            body: keep(given.input.body, position.key, context.masker),
          },
        });
      if (options.startEmpty) await run.save({ startEmpty: true });
      const input = convergeInput(run, position);
      const scope = scopeAfter(position.stack, input);
      const empty = snapshotted(run.record).filter((resource) => !restoresNewSnapshot(scope, resource));
      if (empty.length > 0 && !run.record.startEmpty) return pause(run, empty);

      const { token } = await run.newAttempt("converge", position.stack.updatedAt);
      const allowDataLoss = [...run.record.allowDataLoss, ...(options.allowDataLoss ?? [])];
      const skipCheck = [...run.record.skipCheck, ...(options.skipCheck ?? [])];
      const repair = { token, beforeExecute: () => run.aboutToAct() };
      await deployStack(context, input, { ...options, goal: "execute", allowDataLoss, skipCheck, repair });
      return undefined;
    },
  };
}

function convergeInput({ record, session }: RemovalRun, position: Position): DeployInput {
  const { stackName, upload, given } = record;
  const { parameters, capabilities = given?.capabilities, s3Bucket = upload.s3Bucket } = session.options;
  if (session.given) return { ...upload, ...session.given.input, s3Bucket };
  const unsaid = given?.parameterKeys.filter((key) => own(parameters, key) === undefined) ?? [];
  if (unsaid.length > 0) {
    throw invalid(
      "PARAMETER_MISSING",
      `The journal keeps no parameter values, so ${unsaid.join(", ")} must be given again.`,
      {
        remedy: `Add: --parameter-overrides ${unsaid.map((key) => `${key}=VALUE`).join(" ")}`,
      },
    );
  }
  const text = opened(given?.body ?? record.original ?? record.base, position);
  const body = s3Bucket ? text : smallestSendable(text);
  return {
    ...upload,
    ...given?.settings,
    s3Bucket,
    stackName,
    body,
    template: parseLiveTemplate(body),
    parameters,
    capabilities,
  };
}

export const snapshotsOf = (resources: Leaving[]) =>
  resources.map((resource) => ({
    logicalId: resource.logicalId,
    snapshotId: resource.snapshotId ?? undefined,
    property: restoringProperty(resource),
  }));

function pause(run: RemovalRun, resources: Leaving[]): RepairResult {
  const { stackName, command, options } = run.session;
  const ids = resources.map(({ logicalId }) => logicalId);
  const source = options.app ? ["--app", options.app] : ["--template-file", options.templateFile ?? "FILE"];
  const overrides = parameterFlags(run.session);
  const restore = [
    "Add that to your template, and keep it there for good: changing it later replaces the resource. Then:",
    `  ${commandLine(command("resume", ...source, ...overrides))}`,
  ];
  const { remedy, commands } = advise(
    "Or go on without that data, empty or from whichever snapshot the template names already:",
    command("resume", ...overrides, "--start-empty"),
  );
  return {
    outcome: "attention",
    stack: stackName,
    code: "REPAIR_PAUSED",
    message: `Paused before ${namesAnd(ids, "comes", "come")} back empty.`,
    evidence: resources.map((resource) => {
      const place = whereDataIs(resource);
      return place
        ? `${resource.logicalId} is restored by the property ${restoringProperty(resource)}: ${place}`
        : describeSnapshot(resource);
    }),
    remedy: [...restore, remedy].join("\n"),
    commands,
    snapshots: snapshotsOf(resources),
  };
}
