import type { ChangeSet } from "../../aws/change-sets/change-set.ts";
import { validationProblems } from "../../aws/change-sets/describe-change-set.ts";
import { overtaken } from "../../aws/overtaken.ts";
import { getTemplateBody } from "../../aws/stacks.ts";
import { failed, refused } from "../../core/errors.ts";
import { namesAnd } from "../../core/words.ts";
import { probeResource } from "../../diagnosis/probe.ts";
import { beyondFlip, beyondRemoval } from "../engine/proofs.ts";
import { applyProven } from "../engine/proven-update.ts";
import type { Run } from "../engine/run.ts";
import type { Step } from "../engine/runner.ts";
import type { RemovalRecord } from "../journal/record.ts";
import { locate, opened, type Position, requireAt } from "./position.ts";
import { flipBody, needsFlip, removalOf } from "./templates.ts";

type RemovalRun = Run<RemovalRecord>;

export const flippedIds = ({ resources }: RemovalRecord) =>
  resources.filter(needsFlip).map(({ logicalId }) => logicalId);
const wasTried = ({ record }: RemovalRun, step: string) =>
  record.attempts.some((attempt) => attempt.step === step);

/** A resource leaves under the policy that is already deployed, so the policy changes in an update of its own. */
export function flipStep(record: RemovalRecord): Step<RemovalRecord> {
  const flips = record.resources.filter(needsFlip).map(({ logicalId, fate }) => `${logicalId} to ${fate}`);
  return {
    name: "flip",
    title: `Set the deletion policy of ${flips.join(", ")}, and read it back`,
    isDone: async (run) => wasTried(run, "flip") && (await locate(run)).stage === "flipped",
    async apply(run) {
      const from = await locate(run);
      requireAt(run, from, "base");
      await updateTemplate(run, from, {
        step: "flip",
        body: flipBody(record, opened(record.base, from), from.key),
        fingerprint: record.fingerprints.flipped,
        beyond: (changeSet) => beyondFlip(changeSet, flippedIds(record)),
      });
      return undefined;
    },
  };
}

export function removeStep(record: RemovalRecord): Step<RemovalRecord> {
  return {
    name: "remove",
    title: `Remove ${record.resources.map(({ logicalId }) => logicalId).join(", ")} from the stack`,
    isDone: async (run) => wasTried(run, "remove") && (await locate(run)).stage === "removed",
    async apply(run) {
      const from = await locate(run);
      requireAt(run, from, record.fingerprints.flipped ? "flipped" : "base");
      const { body, placeholder } = removalOf(record, opened(record.base, from), from.key);
      await updateTemplate(run, from, {
        step: "remove",
        body,
        fingerprint: record.fingerprints.removed,
        beyond: (changeSet) => beyondRemoval(changeSet, record.resources, placeholder),
        lastCheck: (changeSet) => requireNoForeseenOrphan(run, changeSet).then(() => requireStillDead(run)),
      });
      return undefined;
    },
  };
}

interface TemplateUpdate {
  step: string;
  body: string;
  /** What the live template must read back as. */
  fingerprint: string | undefined;
  beyond(changeSet: ChangeSet): string[];
  lastCheck?(changeSet: ChangeSet): Promise<void>;
}

export async function updateTemplate(run: RemovalRun, from: Position, update: TemplateUpdate): Promise<void> {
  const { context, stackName } = run.session;
  const { token } = await run.newAttempt(update.step, from.stack.updatedAt);
  const report = await applyProven(context, {
    ...update,
    stackName,
    basis: from.stack,
    upload: run.record.upload,
    token,
    async beforeExecute(changeSet) {
      const [live] = await Promise.all([
        getTemplateBody(context.aws, from.stack.id),
        update.lastCheck?.(changeSet),
      ]);
      if (live !== from.body) throw overtaken(context.aws, stackName);
      await run.aboutToAct();
    },
  });
  if ((await locate(run, report?.status)).fingerprint === update.fingerprint) return;
  const what = report
    ? "the live template does not read back as it was sent"
    : "CloudFormation found nothing to change";
  throw failed("NOT_APPLIED", `The ${update.step} step did not take hold on ${stackName}: ${what}.`);
}

/** A dead target got no flip and no snapshot. If its name has come back to life, the removal would delete that. */
async function requireStillDead({ record, session }: RemovalRun): Promise<void> {
  const dead = record.resources.filter(({ fate }) => fate === "Dead");
  const probes = await Promise.all(dead.map((resource) => probeResource(session.context.aws, resource)));
  const revived = dead
    .filter((_, index) => probes[index]?.state === "present")
    .map(({ logicalId }) => logicalId);
  const doubt = probes.find((probe) => probe.state === "unknown");
  if (revived.length === 0 && doubt)
    throw failed(
      "NOT_CONFIRMED_GONE",
      `The removal was not executed, since its last probe told nothing: ${doubt.reason}`,
    );
  if (revived.length === 0) return;
  throw refused(
    "TARGET_REVIVED",
    `${namesAnd(revived, "was", "were")} gone when this was planned, and has come back.`,
    {
      remedy:
        "The removal was not executed. Plan the repair again, after repair abandon if this one is still open.",
    },
  );
}

/** Early validation warns of a delete that will fail, such as that of a bucket with objects in it. */
async function requireNoForeseenOrphan({ record, session }: RemovalRun, changeSet: ChangeSet): Promise<void> {
  const deleted = record.resources.filter(({ fate }) => fate === "Delete" || fate === "Snapshot");
  if (deleted.length === 0) return;
  // The check after the removal still catches what we could not read here.
  const problems = await validationProblems(session.context.aws, changeSet).catch(() => []);
  const evidence = problems
    .filter((problem) => deleted.some(({ logicalId }) => logicalId === problem.logicalId))
    .map(({ logicalId, reason }) => `${logicalId}: ${reason}`);
  if (evidence.length === 0) return;
  throw refused(
    "CANNOT_DELETE",
    "CloudFormation expects the delete to fail, so the removal was not executed.",
    {
      evidence,
      remedy: "Put that right first.",
    },
  );
}
