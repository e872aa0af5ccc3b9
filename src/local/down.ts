import type { OperationResult } from "../core/operation.ts";
import type { PlannedStep, SpaceOptions } from "./events.ts";
import { killKeeper, stopKeeper } from "./keeper/control.ts";
import { requireNoDependants } from "./lifecycle/dependants.ts";
import { settle, steadyEvidence } from "./lifecycle/settlement.ts";
import { abandonStop, requestStops } from "./lifecycle/stop-requests.ts";
import { carryOutStops } from "./lifecycle/stopping.ts";
import { type Evidence, resultIsUnknown } from "./state/evidence.ts";
import { type Occupied, occupied } from "./state/journal.ts";
import { recordOperation, requireNoWriter, type Session, withStack } from "./state/session.ts";
import { locateSite } from "./state/spaces.ts";

export interface LocalDownOptions extends SpaceOptions {
  /** Stops the stack's agents first, instead of refusing while they run. */
  withAgents?: boolean;
  /** The id of a retained stop request to give up first. */
  abandonStop?: string;
  /** Gives the steps, and changes nothing. */
  dryRun?: boolean;
}

export interface LocalDownResult extends OperationResult {
  space: string;
  dryRun: boolean;
  steps: PlannedStep[];
  /** Those that needed SIGKILL. */
  forced: string[];
}

/** Stops every member's whole tree, dependants first. It reads no stack file: the journal says what runs. */
export async function localDown(options: LocalDownOptions = {}): Promise<LocalDownResult> {
  const { withAgents = false, dryRun = false } = options;
  return withStack(await locateSite(options), "down", options, async (session) => {
    const { journal } = session;
    if (options.abandonStop !== undefined) await abandon(session, options.abandonStop);
    const evidence = await settle(session);
    const agents = occupied(journal.agents).filter(
      ({ instance }) => withAgents || instance.stop || !evidence.mayLive(instance),
    );
    const stopping = [...agents, ...occupied(journal.members).toReversed()];
    const again = [
      "local",
      "down",
      ...(options.space === undefined ? [] : ["--space", options.space]),
      ...(withAgents ? ["--with-agents"] : []),
    ];
    requireNoWriter(
      session,
      stopping.map(({ name }) => name),
    );
    await requireNoDependants(session, stopping, evidence, again);

    const steps = stopping
      .filter(({ instance }) => evidence.mayLive(instance))
      .map(({ name }): PlannedStep => ({ member: name, action: "stop", reason: "it is running" }));
    const hasRecords =
      journal.keeper ||
      stopping.some(({ instance }) => !resultIsUnknown(instance, evidence.stateOf(instance)));
    if (!dryRun && (hasRecords || steps.length > 0)) {
      await recordOperation(session, { kind: "down", withAgents }, again, () =>
        stopStack(session, stopping, evidence),
      );
    }
    const forced = dryRun ? [] : stopping.filter((slot) => slot.forced).map(({ name }) => name);
    return {
      outcome: steps.length > 0 ? "succeeded" : "unchanged",
      space: journal.space,
      dryRun,
      steps,
      forced,
    };
  });
}

async function abandon(session: Session, requestId: string): Promise<void> {
  const notice = abandonStop(session.journal, requestId, await steadyEvidence(session));
  if (session.isPreview) return;
  // Committed by itself, so that several stuck stops can be given up one after another.
  await session.commit();
  session.emit({ type: "notice", ...notice });
}

/** The body of an operation that stops a stack: the keeper, then agents, then members. */
async function stopStack(session: Session, stopping: Occupied[], evidence: Evidence): Promise<void> {
  const { journal } = session;
  for (const member of journal.members) {
    if (!member.excluded)
      Object.assign(member, { state: member.instance ? "planned" : "already-stopped", code: undefined });
  }
  requestStops(stopping, evidence);
  await session.commit();
  killKeeper(journal);
  await carryOutStops(session, journal.agents);
  await carryOutStops(session, journal.members);
  await stopKeeper(session);
}
