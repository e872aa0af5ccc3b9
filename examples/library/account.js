// What the AWS examples share: a simulated account, and the options that point an operation at it.
import { startSimulator } from "stackwright/testing";

export const simulator = await startSimulator();

export const aws = {
  endpointUrl: simulator.url,
  region: "us-east-1",
  credentials: { accessKeyId: "testing", secretAccessKey: "testing" },
  expectAccount: "123456789012",
};
