import type { Aws } from "../../aws/client/connection.ts";
import { type DeployedTemplate, readDeployedTemplate } from "../../aws/deployed-template.ts";
import { isStable } from "../../aws/stack-status.ts";
import { getTemplateBody, type LiveResource, type LiveStack, listResources } from "../../aws/stacks.ts";
import { refused, StackwrightError } from "../../core/errors.ts";
import { advise } from "../../core/finding.ts";
import { namesAnd } from "../../core/words.ts";
import { requireNoOpenRepair, requireUpdatable } from "../../deploy/stack/guards.ts";
import { recreateAdvice } from "../../diagnosis/recreate-advice.ts";
import { learnFromOutputs, learnSecrets } from "../../diagnosis/secrets.ts";
import { findPossibleDamage } from "../../template/damage.ts";
import { findDeadReferencesFromTargets } from "../../template/dead-references.ts";
import { parseLiveTemplate } from "../../template/parse.ts";
import { deriveRemovalTemplate, type RemovalDerivation } from "../../template/removal.ts";
import { templateFlags } from "../engine/consent.ts";
import { journaledSettings } from "../engine/given-template.ts";
import { newRecord } from "../engine/run.ts";
import { foundStack, type Session } from "../engine/session.ts";
import { damaged, undamaged } from "../engine/undamaged.ts";
import { chooseUpload } from "../engine/upload.ts";
import { keep, sealingKey } from "../journal/kept-text.ts";
import type { Leaving, RemovalRecord } from "../journal/record.ts";
import { requireDeployable } from "./converge-guards.ts";
import { type Existence, fateOf, surveyExistence } from "./fates.ts";
import { doomedFlip, requireDeletable, requireExportsUnused, requireNoDataInside } from "./guards.ts";
import { fingerprintOfBody, settingsOf } from "./position.ts";
import { scopeAfter, sourceDigest } from "./restoring.ts";
import { requireInStack, toLogicalIds } from "./targets.ts";
import { flipBody, needsFlip, removalOf } from "./templates.ts";

type Repair = RemovalRecord["repair"];

interface Survey {
  stack: LiveStack;
  deployed: DeployedTemplate;
  /** The live template without its damage. */
  base: string;
  live: LiveResource[];
  targets: string[];
  derivation: RemovalDerivation & { dormant: string[] };
  resources: Leaving[];
  existence: Existence;
}

/** Works a recreate or forget out, and refuses whatever it can foresee. It only reads. */
export async function planRemoval(session: Session, repair: Repair, names: string[]) {
  const { aws, masker } = session.context;
  const stack = await foundStack(session);
  requireRepairable(aws, stack);
  const [deployed, submitted, live] = await Promise.all([
    readDeployedTemplate(aws, stack.id, stack.parameters),
    getTemplateBody(aws, stack.id, { stage: "Original" }),
    listResources(aws, stack.id),
  ]);
  learnSecrets(masker, deployed.template, session.options.parameters);
  learnFromOutputs(masker, stack, deployed.template);
  const targets = [...new Set(toLogicalIds(session, deployed.template, names))];
  await requireInStack(aws, stack.name, live, targets);

  const derivation = derive(session, repair, { body: deployed.body, live, targets });
  const leavingIds = [...targets, ...derivation.coRemoved.map(({ logicalId }) => logicalId)];
  const leaving = live.filter(({ logicalId }) => leavingIds.includes(logicalId));
  const [existence] = await Promise.all([
    surveyExistence(aws, { stack, deployed, live, leavingIds }),
    requireExportsUnused(aws, stack, deployed, derivation.strippedExports),
  ]);
  const { given } = session;
  const scopes = [deployed, ...(given ? [scopeAfter(stack, given.input)] : [])];
  const resources = leaving
    .map((resource) =>
      fateOf(resource, { repair, isTarget: targets.includes(resource.logicalId), deployed, existence }),
    )
    .map((one) =>
      one.fate === "Snapshot"
        ? { ...one, olderSources: scopes.flatMap((scope) => sourceDigest(scope, one) ?? []) }
        : one,
    );
  const base = undamaged(stack, deployed.body, given?.input.body);
  const survey = { stack, deployed, base, live, targets, derivation, resources, existence };
  await guardRemoval(session, repair, survey);
  if (repair === "recreate") await guardConverge(session, survey);
  const confirmed =
    session.options.confirm && toLogicalIds(session, deployed.template, session.options.confirm);
  return { record: await recordOf(session, repair, survey, submitted), confirmed };
}

export function requireRepairable(aws: Aws, stack: LiveStack): void {
  requireNoOpenRepair(aws, stack);
  if (isStable(stack.status)) return;
  requireUpdatable(aws, stack);
  const advice = advise("See how to get there:", aws.command("doctor", stack.name));
  throw refused(
    "STACK_NOT_STABLE",
    `${stack.name} is ${stack.status}, and this repair needs a stack that is complete.`,
    advice,
  );
}

/** A referrer that a condition keeps out of the stack has nothing to lose, so it needs no naming. */
function derive(
  session: Session,
  repair: Repair,
  { body, live, targets }: { body: string; live: LiveResource[]; targets: string[] },
  dormant: string[] = [],
): Survey["derivation"] {
  try {
    return { ...deriveRemovalTemplate(body, [...targets, ...dormant], session.stackName), dormant };
  } catch (error) {
    if (!(error instanceof StackwrightError) || error.code !== "TARGET_REFERENCED") throw error;
    const { referrers } = error.details as { referrers: string[] };
    const unmade = referrers.filter((id) => !live.some(({ logicalId }) => logicalId === id));
    if (unmade.length > 0) return derive(session, repair, { body, live, targets }, unmade);
    const command = session.command(repair, ...targets, ...referrers, ...templateFlags(session));
    const advice = advise(`Deploy without those references first, or ${repair} the referrers too:`, command);
    throw new StackwrightError("refused", { ...error.toFinding(), ...advice, details: error.details });
  }
}

async function guardRemoval({ context: { aws } }: Session, repair: Repair, survey: Survey): Promise<void> {
  const { stack, deployed, resources, existence } = survey;
  const { dead, probes } = existence;
  requireDeletable(resources, deployed, probes);
  await requireNoDataInside(aws, resources);
  const doomed = doomedFlip(resources, { body: deployed.body, stackName: stack.name, dead });
  if (!doomed) return;
  const advice =
    repair === "forget"
      ? await recreateAdvice(aws, stack, { paths: dead, dead })
      : advise(`Give ${dead.join(", ")} a new logical id, and a new name if it has one, and deploy.`);
  const remedy = `Bring back what is gone first. ${advice.remedy}`;
  throw new StackwrightError("refused", { ...doomed, ...advice, remedy });
}

async function guardConverge(session: Session, survey: Survey): Promise<void> {
  const { stack, deployed, base, live, targets, resources, existence } = survey;
  const leavingIds = resources.map(({ logicalId }) => logicalId);
  const deadBystanders = existence.dead.filter((logicalId) => !leavingIds.includes(logicalId));
  const reads = findDeadReferencesFromTargets(deployed.body, leavingIds, deadBystanders, stack.name);
  if (reads.length > 0) {
    const gone = [...new Set(reads.flatMap(({ deadReferences }) => deadReferences))];
    throw refused(
      "READS_DELETED",
      `${targets.join(", ")} could not be re-created, since ${namesAnd(gone, "is", "are")} gone too.`,
      advise(
        "Re-create them together:",
        session.command("recreate", ...targets, ...gone, ...templateFlags(session)),
      ),
    );
  }
  if (session.given) {
    const before = base === deployed.body ? deployed : { ...deployed, template: parseLiveTemplate(base) };
    const staying = live.filter(({ logicalId }) => !leavingIds.includes(logicalId));
    return requireDeployable(session, {
      input: session.given.input,
      stack,
      before,
      targets,
      leavingIds,
      staying,
    });
  }
  const evidence = findPossibleDamage(deployed.body, leavingIds);
  if (evidence.length > 0) throw damaged(stack, evidence);
}

async function recordOf(
  session: Session,
  repair: Repair,
  survey: Survey,
  submitted: string,
): Promise<RemovalRecord> {
  const { options, given, context } = session;
  const { stack, deployed, base, resources, derivation } = survey;
  const plan = { ...newRecord(session), repair, resources, dormant: derivation.dormant };
  const key = sealingKey(plan.id, deployed.body);
  const flipped = resources.some(needsFlip) ? flipBody(plan, base, key) : undefined;
  const removed = removalOf(plan, base, key).body;
  const converge = repair === "recreate" ? (given?.input.body ?? submitted) : undefined;
  const kept = (body: string) => keep(body, key, context.masker);
  return {
    ...plan,
    stackId: stack.id,
    strippedOutputs: derivation.strippedOutputs,
    base: kept(base),
    original: submitted === deployed.body ? undefined : kept(submitted),
    given:
      repair === "recreate" && given
        ? { ...journaledSettings(given), body: kept(given.input.body) }
        : undefined,
    parameterKeys: stack.parameters.map((parameter) => parameter.key),
    settings: settingsOf(stack, plan.id),
    fingerprints: {
      base: fingerprintOfBody(deployed.body),
      flipped: flipped && fingerprintOfBody(flipped),
      removed: fingerprintOfBody(removed),
    },
    upload: await chooseUpload(
      session,
      [flipped, removed, converge].flatMap((body) => body ?? []),
    ),
    startEmpty: options.startEmpty === true,
    allowDataLoss: options.allowDataLoss ?? [],
    skipCheck: options.skipCheck ?? [],
  };
}
