import { randomUUID } from "node:crypto";
import { own } from "../../../core/data.ts";
import type { Json } from "../../../template/template.ts";
import { canBeRead } from "../../cloud-control/readable.ts";
import { findResource } from "../../cloud-control/resources.ts";
import { differences, textOf } from "../../cloud-control/values.ts";
import { pageOf } from "../../paging.ts";
import type { World } from "../../world.ts";
import { validationError } from "../errors.ts";
import { NESTED_STACK, type ResourceDrift, type Stack, type StackResource } from "../model.ts";
import { requireResource, requireStack } from "../stacks.ts";
import type { List } from "../templates/prepare.ts";

interface Detection {
  stack: Stack;
  startedAt: number;
  /** Absent while it runs. */
  drifted?: number;
}

const noDetections = () => new Map<string, Detection>();

const DETECTABLE =
  /^((CREATE|UPDATE|IMPORT|UPDATE_ROLLBACK|IMPORT_ROLLBACK)_COMPLETE|UPDATE_ROLLBACK_FAILED)$/;

/** Cloud Control can read these, and drift detection passes over them all the same. */
const READABLE_BUT_UNSUPPORTED =
  /^AWS::(S3::BucketPolicy|SecretsManager::(SecretTargetAttachment|ResourcePolicy))$/;

const isSupported = (type: string) =>
  canBeRead(type) && type !== NESTED_STACK && !READABLE_BUT_UNSUPPORTED.test(type);

function detectableStack(world: World, name: string): Stack {
  const stack = requireStack(world, name, "bracketed");
  if (DETECTABLE.test(stack.status)) return stack;
  throw validationError(
    `Drift detection cannot be performed on stack [${name}] while it is in ${stack.status} state`,
  );
}

/** Only the properties that the template sets are compared. */
function check(
  world: World,
  stack: Stack,
  { planned, physicalId, properties, rollback }: StackResource,
): ResourceDrift {
  const subject = {
    StackId: stack.id,
    LogicalResourceId: planned.logicalId,
    PhysicalResourceId: physicalId,
    ResourceType: planned.type,
    Timestamp: new Date(world.now()),
  };
  if (rollback === "skipped") return { ...subject, StackResourceDriftStatus: "NOT_CHECKED" };
  const ExpectedProperties = JSON.stringify(properties);
  const real = findResource(world, planned.type, physicalId);
  if (!real)
    return { ...subject, StackResourceDriftStatus: "DELETED", ExpectedProperties, PropertyDifferences: [] };
  const actual = Object.fromEntries(
    Object.entries(real.properties).filter(([name]) => own(properties, name) !== undefined),
  );
  const shown = (value: Json | undefined) => (value === undefined ? "null" : textOf(value));
  const PropertyDifferences = differences(properties, actual)
    .filter(({ path }) => !/\/KMSKeyId$/i.test(path))
    .map(({ path, before, after }) => ({
      PropertyPath: path,
      ExpectedValue: shown(before),
      ActualValue: shown(after),
      DifferenceType: before === undefined ? "ADD" : after === undefined ? "REMOVE" : "NOT_EQUAL",
    }));
  const StackResourceDriftStatus = PropertyDifferences.length > 0 ? "MODIFIED" : "IN_SYNC";
  return {
    ...subject,
    StackResourceDriftStatus,
    ExpectedProperties,
    ActualProperties: JSON.stringify(actual),
    PropertyDifferences,
  };
}

function detect(world: World, detection: Detection, only: string[]): void {
  const { stack } = detection;
  detection.drifted = 0;
  for (const [logicalId, resource] of stack.resources) {
    if (!isSupported(resource.planned.type) || !resource.physicalId) continue;
    if (only.length > 0 && !only.includes(logicalId)) continue;
    resource.drift = check(world, stack, resource);
    if (/MODIFIED|DELETED/.test(resource.drift.StackResourceDriftStatus)) detection.drifted++;
  }
  stack.drift = { status: detection.drifted > 0 ? "DRIFTED" : "IN_SYNC", checkedAt: world.now() };
}

export function DetectStackDrift(
  input: { StackName: string; LogicalResourceIds?: List<string> },
  world: World,
) {
  const stack = detectableStack(world, input.StackName);
  const detections = world.state(noDetections);
  if ([...detections.values()].some((each) => each.stack === stack && each.drifted === undefined))
    throw validationError(`Drift detection is already in progress for stack ${stack.id}`);
  const detection = { stack, startedAt: world.now() };
  const id = randomUUID();
  detections.set(id, detection);
  const run = () => detect(world, detection, input.LogicalResourceIds || []);
  const { driftSeconds } = world.scenario;
  if (driftSeconds) world.background(world.sleep(driftSeconds * 1000).then(run));
  else run();
  return { StackDriftDetectionId: id };
}

export function DescribeStackDriftDetectionStatus(
  { StackDriftDetectionId }: { StackDriftDetectionId: string },
  world: World,
) {
  const detection = world.state(noDetections).get(StackDriftDetectionId);
  if (!detection) throw validationError(`Drift detection with id ${StackDriftDetectionId} does not exist`);
  const { stack, startedAt, drifted } = detection;
  const subject = { StackId: stack.id, StackDriftDetectionId, Timestamp: new Date(startedAt) };
  if (drifted === undefined) return { ...subject, DetectionStatus: "DETECTION_IN_PROGRESS" };
  const StackDriftStatus = drifted > 0 ? "DRIFTED" : "IN_SYNC";
  return {
    ...subject,
    DetectionStatus: "DETECTION_COMPLETE",
    StackDriftStatus,
    DriftedStackResourceCount: drifted,
  };
}

export function DetectStackResourceDrift(
  input: { StackName: string; LogicalResourceId: string },
  world: World,
) {
  const stack = detectableStack(world, input.StackName);
  const resource = requireResource(stack, input);
  const { type } = resource.planned;
  if (!isSupported(type)) throw validationError(`Drift detection is not supported for ResourceType ${type}`);
  resource.drift = check(world, stack, resource);
  return { StackResourceDrift: resource.drift };
}

interface DriftsInput {
  StackName: string;
  StackResourceDriftStatusFilters?: List<string>;
  MaxResults?: string;
  NextToken?: string;
}

/** The stored results, however old. What was never checked, or was skipped in a rollback, is absent. */
export function DescribeStackResourceDrifts(input: DriftsInput, world: World) {
  const { resources } = requireStack(world, input.StackName, "bracketed");
  const wanted = input.StackResourceDriftStatusFilters || ["IN_SYNC", "MODIFIED", "DELETED"];
  const drifts = [...resources.values()].flatMap(({ drift }) =>
    drift && wanted.includes(drift.StackResourceDriftStatus) ? drift : [],
  );
  const { items, next } = pageOf(world, drifts, input.NextToken, Number(input.MaxResults) || undefined);
  return { StackResourceDrifts: items, NextToken: next };
}
