import type { Aws } from "../../aws/connection.ts";
import { type DeployedTemplate, readDeployedTemplate } from "../../aws/deployed-template.ts";
import { isStable } from "../../aws/stack-status.ts";
import { getTemplateBody, type LiveResource, type LiveStack, listResources } from "../../aws/stacks.ts";
import { refused, StackwrightError } from "../../core/errors.ts";
import { advise } from "../../core/finding.ts";
import { requireNoOpenRepair, requireUpdatable } from "../../deploy/prepare-stack.ts";
import { learnFromOutputs, learnSecrets } from "../../diagnosis/secrets.ts";
import { findPossibleDamage, matchesApartFromDamage } from "../../template/damage.ts";
import { findDeadReferencesFromTargets } from "../../template/dead-references.ts";
import { deriveRemovalTemplate, type RemovalDerivation } from "../../template/removal.ts";
import { templateFlags } from "../consent.ts";
import { journaledSettings } from "../given-template.ts";
import { keep, sealingKey } from "../journal/kept-text.ts";
import type { Leaving, RemovalRecord } from "../journal/record.ts";
import { newRecord } from "../run.ts";
import { foundStack, type Session } from "../session.ts";
import { chooseUpload } from "../upload.ts";
import { requireDeployable } from "./converge-guards.ts";
import { type Existence, fateOf, surveyExistence } from "./fates.ts";
import { requireDeletable, requireExportsUnused, requireFlipCanWork, requireNoDataInside } from "./guards.ts";
import { fingerprintOfBody, settingsOf } from "./position.ts";
import { requireInStack, toLogicalIds } from "./targets.ts";
import { flipBody, needsFlip, removalOf } from "./templates.ts";

type Repair = RemovalRecord["repair"];

interface Survey {
  stack: LiveStack;
  deployed: DeployedTemplate;
  live: LiveResource[];
  targets: string[];
  derivation: RemovalDerivation;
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

  const derivation = derive(session, repair, deployed.body, targets);
  const leavingIds = [...targets, ...derivation.coRemoved.map(({ logicalId }) => logicalId)];
  const leaving = live.filter(({ logicalId }) => leavingIds.includes(logicalId));
  const [existence] = await Promise.all([
    surveyExistence(aws, { stack, deployed, live, leavingIds }),
    requireExportsUnused(aws, stack, deployed, derivation.strippedExports),
  ]);
  const resources = leaving.map((resource) =>
    fateOf(resource, { repair, isTarget: targets.includes(resource.logicalId), deployed, existence }),
  );
  const survey = { stack, deployed, live, targets, derivation, resources, existence };
  await guard(session, repair, survey);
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

function derive(session: Session, repair: Repair, body: string, targets: string[]): RemovalDerivation {
  try {
    return deriveRemovalTemplate(body, targets, session.stackName);
  } catch (error) {
    if (!(error instanceof StackwrightError) || error.code !== "TARGET_REFERENCED") throw error;
    const { referrers } = error.details as { referrers: string[] };
    const command = session.command(repair, ...targets, ...referrers, ...templateFlags(session));
    const advice = advise(`Deploy without those references first, or ${repair} the referrers too:`, command);
    throw new StackwrightError("refused", { ...error.toFinding(), ...advice, details: error.details });
  }
}

async function guard(session: Session, repair: Repair, survey: Survey): Promise<void> {
  const { stack, deployed, live, targets, resources, existence } = survey;
  const { body } = deployed;
  const leavingIds = resources.map(({ logicalId }) => logicalId);
  const deadSet = { body, stackName: stack.name, dead: existence.dead };
  requireDeletable(resources, deployed, existence.probes);
  await requireNoDataInside(session.context.aws, resources);
  requireFlipCanWork(resources, deadSet, session.command("recreate", ...existence.dead));
  if (repair === "forget") return;

  const deadBystanders = existence.dead.filter((logicalId) => !leavingIds.includes(logicalId));
  const reads = findDeadReferencesFromTargets(body, leavingIds, deadBystanders, stack.name);
  if (reads.length > 0) {
    const gone = [...new Set(reads.flatMap(({ deadReferences }) => deadReferences))];
    const advice = advise(
      "Re-create them together:",
      session.command(repair, ...targets, ...gone, ...templateFlags(session)),
    );
    throw refused(
      "READS_DELETED",
      `${targets.join(", ")} could not be re-created, since ${gone.join(", ")} is gone too.`,
      advice,
    );
  }
  if (session.given) {
    const staying = live.filter(({ logicalId }) => !leavingIds.includes(logicalId));
    const allowDataLoss = session.options.allowDataLoss ?? [];
    return requireDeployable(session.context.aws, {
      input: session.given.input,
      stack,
      deployed,
      targets,
      staying,
      allowDataLoss,
    });
  }
  const evidence = findPossibleDamage(body, leavingIds);
  if (evidence.length > 0) throw damaged(stack, evidence);
}

function damaged({ name }: LiveStack, evidence: string[]): StackwrightError {
  const message = `AWS returns ? for non-ASCII text, so the live template of ${name} may not say what was deployed.`;
  return refused("TEMPLATE_DAMAGED", message, {
    evidence,
    remedy: "Pass your own template with --template-file or --app.",
  });
}

async function recordOf(
  session: Session,
  repair: Repair,
  survey: Survey,
  submitted: string,
): Promise<RemovalRecord> {
  const { options, given, context } = session;
  const { stack, deployed, resources, derivation } = survey;
  // The user's text is the live one without the damage, when it is the same in all else.
  const base =
    given && matchesApartFromDamage(deployed.body, given.input.body) ? given.input.body : deployed.body;
  // No change set shows what an update does to outputs, but their live values give the damage away.
  const isAscii = (text: string) => !/[\u0080-\uffff]/.test(text);
  const outputs = stack.outputs.filter(({ value }) => !isAscii(value)).map(({ key }) => `Outputs.${key}`);
  const spoilt = findPossibleDamage(base).filter((path) =>
    outputs.some((output) => path.startsWith(`${output}.`)),
  );
  if (spoilt.length > 0) throw damaged(stack, spoilt);

  const plan = { ...newRecord(session), repair, resources };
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
        ? { ...journaledSettings(given, options), body: kept(given.input.body) }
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
  };
}
