import type { Finding } from "../../core/finding.ts";
import { unnamed } from "../../diagnosis/data-loss.ts";
import { requireIds } from "../engine/consent.ts";
import type { Run } from "../engine/run.ts";
import type { UnstickRecord } from "../journal/record.ts";

/** More can fail in each round, so `--confirm` may name ids ahead of their turn. One that never comes up is unused. */
export async function consent(
  run: Run<UnstickRecord>,
  resources: Array<{ path: string }>,
  finding: Finding,
): Promise<void> {
  if (resources.length === 0) return;
  const { session, record } = run;
  const consented = [...new Set([...record.consented, ...(session.options.confirm ?? [])])];
  const earlier = record.agreed?.[finding.code] ?? [];
  const missing = unnamed(resources, [...consented, ...earlier]).map(({ path }) => path);
  if (missing.length > 0) {
    const ids = session.context.ask ? missing : [...consented, ...missing];
    await requireIds(session, { finding, ids, command: session.command("unstick") });
  }
  const paths = [...new Set([...earlier, ...resources.map(({ path }) => path)])];
  await run.save({ consented, agreed: { ...record.agreed, [finding.code]: paths } });
}
