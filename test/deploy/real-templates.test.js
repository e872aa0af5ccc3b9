import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { parseTemplate } from "../../src/index.ts";
import { TEST_DATA } from "../support/files.js";
import { STAGING_BUCKET, useAccount } from "../support/stacks.js";

describe.skipIf(!TEST_DATA)("real ECS templates", () => {
  const patterns = "aws-samples+container-patterns/pattern";
  const cdk = "awslabs+aws-cdk/packages/@aws-cdk";

  test.each([
    "aws-samples+ecs-refarch-cloudformation/services/product-service/service.yaml",
    "cdklabs+cdk-ecs-service-extensions/test/publish-subscribe.integ.snapshot/aws-ecs-integ.template.json",
    `${patterns}/api-gateway-fargate-cloudformation/files/service.yml`,
    `${patterns}/cloudformation-ecs-durable-task-storage-with-efs/files/ecs-mount-efs-storage.yml`,
    `${patterns}/dual-stack-ipv6-networking-ecs-fargate/files/service.yml`,
    `${patterns}/ecs-ec2-capacity-provider-scaling/files/service-capacity-provider.yml`,
    `${patterns}/nginx-reverse-proxy-sidecar-ecs-fargate-task/files/service.yml`,
    `${patterns}/service-discovery-fargate-microservice-cloud-map/files/hello.yml`,
    `${cdk}/aws-ecs/test/fargate/integ.lb-awsvpc-nw.expected.json`,
    `${cdk}/aws-ecs-patterns/test/fargate/integ.queue-processing-fargate-service.expected.json`,
  ])("%s deploys, and its service rolls out", async (path) => {
    const aws = await useAccount();
    const templateFile = join(TEST_DATA, "corpus/templates", path);
    const required = Object.entries(
      parseTemplate(readFileSync(templateFile, "utf8")).Parameters ?? {},
    ).filter(([, { Default }]) => Default === undefined);
    const parameters = Object.fromEntries(
      required.map(([key, { Type }]) => [key, /List/.test(Type) ? "a,b,c" : "1"]),
    );
    const options = {
      templateFile,
      parameters,
      capabilities: ["CAPABILITY_NAMED_IAM"],
      s3Bucket: STAGING_BUCKET,
    };
    const { outcome, message, services } = await aws.call("deploy", options);
    expect(outcome, message).toBe("succeeded");
    expect(new Set(services.map(({ state }) => state))).toEqual(new Set(["succeeded"]));
    expect((await aws.call("deploy", options)).outcome).toBe("unchanged");
  });
});
