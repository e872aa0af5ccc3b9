import type { Aws } from "../aws/client/connection.ts";
import { pages } from "../aws/paging.ts";
import { groupBy } from "../core/data.ts";
import { type Attendance, type Identified, probeAll, probeResource } from "./probe.ts";

/** Types that come by the dozen, go by their physical id, and leave no tombstone in their listing. */
const LISTED_TYPES = new Set([
  "AWS::CloudWatch::Alarm",
  "AWS::DynamoDB::Table",
  "AWS::EC2::SecurityGroup",
  "AWS::IAM::ManagedPolicy",
  "AWS::IAM::Role",
  "AWS::Lambda::Function",
  "AWS::Logs::LogGroup",
  "AWS::S3::Bucket",
  "AWS::SNS::Topic",
  "AWS::SQS::Queue",
  "AWS::SSM::Parameter",
  "AWS::StepFunctions::StateMachine",
]);

/** An account may hold thousands of a type, so each page must stand to save this many probes. */
const PROBES_PER_PAGE = 10;

/**
 * Whether each of many resources exists, in few calls. A listing only ever shows presence: whatever it leaves
 * out is probed, so `absent` is still proof. It can trail a deletion by a moment, so a repair probes instead.
 */
export function callRoll<Resource extends Identified>(
  aws: Aws,
  resources: Resource[],
): Promise<Attendance<Resource>> {
  const listings = new Map(
    [...groupBy(resources, ({ resourceType }) => resourceType)].map(([type, ofType]) => [
      type,
      findListed(aws, type, new Set(ofType.map(({ physicalId }) => physicalId))),
    ]),
  );
  return probeAll(aws, resources, async (_, resource) => {
    const isListed = (await listings.get(resource.resourceType))?.has(resource.physicalId);
    return isListed ? { state: "present", properties: {} } : probeResource(aws, resource);
  });
}

async function findListed(aws: Aws, TypeName: string, wanted: Set<string | undefined>) {
  const listed = new Set<string | undefined>();
  if (!LISTED_TYPES.has(TypeName) || wanted.size < PROBES_PER_PAGE) return listed;
  const { CloudControlClient, ListResourcesCommand } = await import("../aws/sdk/cloud-control.ts");
  const client = aws.reader.client("cloudcontrol", CloudControlClient);
  const fetchPage = (NextToken?: string) =>
    client.send(new ListResourcesCommand({ TypeName, NextToken, MaxResults: 100 }));
  let pagesRead = 0;
  try {
    for await (const { ResourceDescriptions = [] } of pages(fetchPage)) {
      for (const { Identifier = "" } of ResourceDescriptions)
        if (wanted.has(Identifier)) listed.add(Identifier);
      pagesRead += 1;
      if (wanted.size - listed.size < PROBES_PER_PAGE * (pagesRead + 1)) break;
    }
  } catch {
    // The probes answer for the rest, and report whatever stops them too.
    aws.signal.throwIfAborted();
  }
  return listed;
}
