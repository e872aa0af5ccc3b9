import { expect, test } from "vitest";
import { useSimulator } from "../support/simulator.js";
import { eventually } from "./ecs-stack.js";

const Resources = {
  Uploads: { Type: "AWS::S3::Bucket", Properties: { BucketName: "uploads" } },
  Address: {
    Type: "AWS::SSM::Parameter",
    Properties: { Name: "/shop/uploads", Type: "String", Value: { "Fn::GetAtt": ["Uploads", "Arn"] } },
  },
};

test("a stack's parameter and bucket are real, and the bucket is deleted only once it is empty", async () => {
  const { cloudFormation, s3, ssm } = await useSimulator();
  const { StackId: StackName } = await cloudFormation.createStack({
    StackName: "shop",
    TemplateBody: JSON.stringify({ Resources }),
  });
  const settled = () =>
    eventually(
      async () =>
        (await cloudFormation.describeStacks({ StackName })).Stacks[0].StackStatus.match(
          /.*_(COMPLETE|FAILED)$/,
        )?.[0],
    );
  const address = () => ssm.getParameter({ Name: "/shop/uploads" });
  const photo = { Bucket: "uploads", Key: "photo" };
  await settled();
  expect((await address()).Parameter.Value).toBe("arn:aws:s3:::uploads");

  await s3.putObject({ ...photo, Body: "bytes" });
  await cloudFormation.deleteStack({ StackName });
  expect(await settled()).toBe("DELETE_FAILED");
  await expect(address()).rejects.toMatchObject({ name: "ParameterNotFound" });

  await s3.deleteObject(photo);
  await cloudFormation.deleteStack({ StackName });
  expect(await settled()).toBe("DELETE_COMPLETE");
  await expect(s3.headBucket({ Bucket: "uploads" })).rejects.toMatchObject({ name: "NotFound" });
});
