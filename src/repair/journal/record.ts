import * as z from "zod";
import type { JournalFormat } from "../../journal/journal.ts";

const keptText = z.union([z.object({ text: z.string() }), z.object({ sealed: z.string() })]);

const common = {
  id: z.string(),
  stackName: z.string(),
  startedAt: z.string(),
  /** The process at work on the repair. It is absent between commands. */
  holder: z
    .object({
      host: z.string(),
      pid: z.number(),
      started: z.number(),
      machine: z.string(),
      boot: z.string(),
      namespace: z.string(),
    })
    .optional(),
  /** Each is written before its first request. The token names the change set and marks the operation's events. */
  attempts: z.array(
    z.object({
      step: z.string(),
      token: z.string(),
      notBefore: z.string(),
      /** Set just before the request that starts the operation. */
      mayHaveRun: z.boolean().optional(),
    }),
  ),
  done: z.array(z.string()),
  upload: z.object({
    s3Bucket: z.string().optional(),
    s3Prefix: z.string().optional(),
    kmsKeyId: z.string().optional(),
  }),
};

/** The template that the user gave, and the keys of the parameters that came with it. Their values are never kept. */
const given = z.object({
  body: keptText.optional(),
  parameterKeys: z.array(z.string()),
  capabilities: z.array(z.string()).optional(),
  /** What a CDK app says of the stack beside its template. */
  settings: z
    .object({
      tags: z.record(z.string(), z.string()).optional(),
      roleArn: z.string().optional(),
      notificationArns: z.array(z.string()).optional(),
      terminationProtection: z.boolean().optional(),
    })
    .optional(),
});

const leaving = z.object({
  logicalId: z.string(),
  resourceType: z.string(),
  physicalId: z.string().optional(),
  /** False for what goes along because it refers to a target. */
  isTarget: z.boolean(),
  /** The policy that it must leave under, or `Dead` when it is proven to be gone already. */
  fate: z.enum(["Snapshot", "Delete", "Retain", "Dead"]),
  /** The deployed policy, when it has to be flipped. */
  flippedFrom: z.string().optional(),
  /** Digests of the snapshots that the templates named before the removal, which cannot hold its last data. */
  olderSources: z.array(z.string()).optional(),
  /** What its successor would hold at first, under the template to converge to. It is for the plan. */
  start: z.enum(["empty", "restored", "shared"]).optional(),
  /** The final snapshot. `null` when AWS lists none, and absent when it could not be asked. */
  snapshotId: z.string().nullable().optional(),
});

const removal = z.object({
  ...common,
  repair: z.enum(["recreate", "forget"]),
  stackId: z.string(),
  /** The targets as the user spelled them, to recognise the same command. */
  asked: z.string().optional(),
  resources: z.array(leaving),
  /** Referrers that a condition keeps out of the stack. They only leave the template. */
  dormant: z.array(z.string()),
  strippedOutputs: z.array(z.string()),
  /** The places where a `?` is written back that may stand for other text. It is for the plan. */
  damagedNotes: z.array(z.string()).optional(),
  /** The template that is edited: the live one, with its transforms expanded. */
  base: keptText,
  /** The template as it was submitted, where a transform makes that another text. */
  original: keptText.optional(),
  given: given.optional(),
  parameterKeys: z.array(z.string()),
  /** Salted digests of parameters and tags, to tell whether someone has changed one. */
  settings: z.array(z.tuple([z.string(), z.string()])),
  /** What the live template looks like before the repair and after each of its updates. */
  fingerprints: z.object({ base: z.string(), flipped: z.string().optional(), removed: z.string() }),
  startEmpty: z.boolean(),
  allowDataLoss: z.array(z.string()),
  skipCheck: z.array(z.string()),
  /** Set once `abandon` has begun to undo. */
  abandoned: z.object({ fingerprint: z.string() }).optional(),
});

const adoption = z.object({
  ...common,
  repair: z.literal("adopt"),
  resources: z.array(z.object({ logicalId: z.string(), resourceType: z.string(), physicalId: z.string() })),
  given,
});

const unsticking = z.object({
  ...common,
  repair: z.literal("unstick"),
  stackId: z.string(),
  stuckIn: z.string(),
  /** The first event of the operation that left it stuck. Consent holds for that trouble alone. */
  stuckSince: z.string().optional(),
  /** What failed in that operation, by path. */
  failing: z.array(z.string()),
  /** What holds data that the way out deletes, by path. It is for the plan: each move looks again before it asks. */
  atRisk: z.array(z.string()).optional(),
  /** The ids that `--confirm` named, which answer whatever is asked about them. */
  consented: z.array(z.string()),
  /** The paths that were agreed to, by the code of the question. A typed answer holds for that question alone. */
  agreed: z.record(z.string(), z.array(z.string())).optional(),
  /** What was skipped in a rollback or retained in a delete. AWS keeps no list. */
  leftBehind: z.array(
    z.object({
      stackId: z.string(),
      path: z.string(),
      logicalId: z.string(),
      resourceType: z.string(),
      physicalId: z.string().optional(),
    }),
  ),
});

const record = z.discriminatedUnion("repair", [removal, adoption, unsticking]);

export type KeptText = z.infer<typeof keptText>;
export type Leaving = z.infer<typeof leaving>;
export type RemovalRecord = z.infer<typeof removal>;
export type AdoptRecord = z.infer<typeof adoption>;
export type UnstickRecord = z.infer<typeof unsticking>;
export type RepairRecord = z.infer<typeof record>;
export type Attempt = RepairRecord["attempts"][number];

export const REPAIR_FORMAT: JournalFormat<RepairRecord> = {
  kind: "stackwright-repair",
  schemaVersion: 1,
  parse(fields) {
    const { data, error } = record.safeParse(fields);
    if (data) return data;
    throw new Error(`${error.issues[0]?.path.join(".")} is missing or of the wrong kind`);
  },
};
