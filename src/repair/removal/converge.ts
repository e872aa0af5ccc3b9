import { isDeepStrictEqual } from "node:util";
import { own } from "../../core/data.ts";
import { invalid } from "../../core/errors.ts";
import { advise, commandLine } from "../../core/finding.ts";
import { deployStack } from "../../deploy/deploy-stack.ts";
import type { DeployInput } from "../../sources/deploy-input.ts";
import { resolveStatic } from "../../template/evaluate.ts";
import { parseLiveTemplate } from "../../template/parse.ts";
import type { Template } from "../../template/template.ts";
import { typeFacts } from "../../template/type-facts.ts";
import { outcomeOfStep } from "../attempts.ts";
import { parameterFlags } from "../consent.ts";
import { journaledSettings } from "../given-template.ts";
import { keep } from "../journal/kept-text.ts";
import type { Leaving, RemovalRecord } from "../journal/record.ts";
import type { RepairResult } from "../options.ts";
import type { Run } from "../run.ts";
import type { Step } from "../runner.ts";
import { smallestSendable } from "../upload.ts";
import { locate, opened, type Position, requireAt } from "./position.ts";
import { findSnapshot } from "./snapshots.ts";

type RemovalRun = Run<RemovalRecord>;

const snapshotted = ({ resources }: RemovalRecord) => resources.filter(({ fate }) => fate === "Snapshot");
const restoringProperty = ({ resourceType }: Leaving) => typeFacts(resourceType).snapshotProperty ?? "";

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
      if (given)
        await run.save({
          given: {
            ...journaledSettings(given, options),
            body: keep(given.input.body, position.key, context.masker),
          },
        });
      if (options.startEmpty) await run.save({ startEmpty: true });
      const input = convergeInput(run, position);
      const empty = comingUpEmpty(run, position, input);
      if (empty.length > 0) return pause(run, empty);

      const { token } = await run.newAttempt("converge", position.stack.updatedAt);
      const allowDataLoss = [...run.record.allowDataLoss, ...(options.allowDataLoss ?? [])];
      const repair = { token, beforeExecute: () => run.aboutToAct() };
      await deployStack(context, input, { ...options, goal: "execute", allowDataLoss, repair });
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
    s3Bucket,
    stackName,
    body,
    template: parseLiveTemplate(body),
    parameters,
    capabilities,
  };
}

/** Nothing restores a snapshot unless the template names it. One that it named before is an older one. */
function comingUpEmpty({ record }: RemovalRun, position: Position, input: DeployInput): Leaving[] {
  if (record.startEmpty) return [];
  const live = Object.fromEntries(position.stack.parameters.map(({ key, value }) => [key, value]));
  const before = parseLiveTemplate(opened(record.base, position));
  return snapshotted(record).filter((resource) => {
    const sourceIn = (template: Template, parameters: Record<string, string>) => {
      const written = own(template.Resources, resource.logicalId)?.Properties?.[restoringProperty(resource)];
      const value = resolveStatic(written, { template, parameters });
      return value === undefined ? written : value;
    };
    const source = sourceIn(input.template, { ...live, ...input.parameters });
    return !source || isDeepStrictEqual(source, sourceIn(before, live));
  });
}

export async function snapshotsOf(run: RemovalRun, resources = snapshotted(run.record)) {
  const notBefore = run.record.attempts[0]?.notBefore ?? "";
  const snapshots = resources.map(async (resource) => ({
    logicalId: resource.logicalId,
    snapshotId: await findSnapshot(run.session.context.aws, resource, notBefore),
    property: restoringProperty(resource),
  }));
  return Promise.all(snapshots);
}

async function pause(run: RemovalRun, resources: Leaving[]): Promise<RepairResult> {
  const { stackName, command, options } = run.session;
  const snapshots = await snapshotsOf(run, resources);
  const source = options.app ? ["--app", options.app] : ["--template-file", options.templateFile ?? "FILE"];
  const overrides = parameterFlags(run.session);
  const restore = [
    "Add that to your template, and keep it there for good: changing it later replaces the resource. Then:",
    `  ${commandLine(command("resume", ...source, ...overrides))}`,
  ];
  const { remedy, commands } = advise(
    "Or go on without the data:",
    command("resume", ...overrides, "--start-empty"),
  );
  return {
    outcome: "attention",
    stack: stackName,
    code: "REPAIR_PAUSED",
    message: `Paused before ${resources.map(({ logicalId }) => logicalId).join(", ")} comes back empty.`,
    evidence: snapshots.map(({ logicalId, snapshotId, property }, index) => {
      const name = snapshotId ?? `<the newest snapshot of ${resources[index]?.physicalId}>`;
      return `${logicalId} is restored by the property ${property}: ${name}`;
    }),
    remedy: [...restore, remedy].join("\n"),
    commands,
    snapshots,
  };
}
