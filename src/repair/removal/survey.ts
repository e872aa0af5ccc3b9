import type { DeployedTemplate } from "../../aws/deployed-template.ts";
import type { LiveResource, LiveStack } from "../../aws/stacks.ts";
import type { DeployInput } from "../../sources/deploy-input.ts";
import { findDamagedNotes } from "../../template/damaged-notes.ts";
import type { RemovalDerivation } from "../../template/removal.ts";
import { journaledSettings } from "../engine/given-template.ts";
import { newRecord } from "../engine/run.ts";
import type { Session } from "../engine/session.ts";
import { withDescriptions } from "../engine/undamaged.ts";
import { chooseUpload } from "../engine/upload.ts";
import { keep, sealingKey } from "../journal/kept-text.ts";
import type { Leaving, RemovalRecord } from "../journal/record.ts";
import type { Existence } from "./existence.ts";
import { fingerprintOfBody, settingsOf } from "./fingerprints.ts";
import { flipBody, idsOf, needsFlip, removalOf } from "./templates.ts";

/** What pre-flight has read and worked out. */
export interface Survey {
  repair: RemovalRecord["repair"];
  stack: LiveStack;
  deployed: DeployedTemplate;
  /** The live template without its damage. */
  base: string;
  /** The live template before its transforms. */
  submitted: string;
  /** What a recreate converges to, unless that is the stack as it is. */
  revised: DeployInput | undefined;
  live: LiveResource[];
  targets: string[];
  derivation: RemovalDerivation & { dormant: string[] };
  resources: Leaving[];
  existence: Existence;
}

export async function recordOf(session: Session, survey: Survey): Promise<RemovalRecord> {
  const { options, given, context } = session;
  const { repair, stack, deployed, base, submitted, revised, live, resources, derivation } = survey;
  const plan = { ...newRecord(session), repair, resources, dormant: derivation.dormant };
  const key = sealingKey(plan.id, deployed.body);
  const flipped = resources.some(needsFlip) ? flipBody(plan, base, key) : undefined;
  const removed = removalOf(plan, base, key).body;
  const original = submitted === deployed.body ? undefined : withDescriptions(stack, submitted);
  const converge = repair === "recreate" ? (given?.input.body ?? original ?? base) : undefined;
  const made = new Set(idsOf(live));
  const unmade = Object.keys(deployed.template.Resources).filter((logicalId) => !made.has(logicalId));
  const kept = (body: string) => keep(body, key, context.masker);
  return {
    ...plan,
    stackId: stack.id,
    strippedOutputs: derivation.strippedOutputs,
    damagedNotes: given ? undefined : findDamagedNotes(converge ?? removed, unmade),
    base: kept(base),
    original: original === undefined ? undefined : kept(original),
    given: revised && { ...journaledSettings(revised), body: given && kept(revised.body) },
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
