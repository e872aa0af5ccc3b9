import { devNull } from "node:os";
import templateBody from "../../../examples/ecs-service/template.yaml";
import { failed, StackwrightError } from "../../core/errors.ts";
import { deploy } from "../../deploy/deploy.ts";
import type { StackReport } from "../../deploy/events.ts";
import type { Scenario } from "../../simulator/scenario.ts";
import { startSimulator } from "../../simulator/simulator.ts";
import { type DemoEvent, type DemoResult, demoView } from "../../views/demo-view.ts";
import { type Host, type OutputFlags, run } from "../run.ts";

const GOOD_IMAGE = "shop/web:1.0";
const BAD_IMAGE = "shop/web:1.1";

/** Slow enough to watch. */
const SCENARIO: Scenario = {
  images: {
    [GOOD_IMAGE]: { startSeconds: 2, logs: ["shop-web 1.0 listening on :8080"] },
    [BAD_IMAGE]: {
      startSeconds: 2,
      exitCode: 1,
      logs: [
        "shop-web 1.1 starting",
        "Error: DATABASE_URL is not set",
        "    at loadConfig (/app/config.js:14:11)",
        "    at main (/app/server.js:6:18)",
      ],
    },
  },
  resources: {
    Cluster: { seconds: 1.2 },
    Logs: { seconds: 0.5 },
    ExecutionRole: { seconds: 1.8 },
    SecurityGroup: { seconds: 0.9 },
    TaskDefinition: { seconds: 0.6 },
  },
  services: { Service: { trailSeconds: 1.5 } },
};

export function demoCommand(flags: OutputFlags): Promise<void> {
  return run(flags, demoView, demo);
}

async function demo(host: Host<DemoEvent>): Promise<DemoResult> {
  forgetAwsConfiguration();
  const simulator = await startSimulator({ scenario: SCENARIO });
  try {
    await tellStory(host, simulator.url);
    return { outcome: "succeeded" };
  } catch (error) {
    // A deploy's advice on coming back would name a simulator that is about to close.
    host.signal.throwIfAborted();
    throw error;
  } finally {
    await simulator.close();
  }
}

async function tellStory({ signal, onEvent }: Host<DemoEvent>, endpointUrl: string): Promise<void> {
  const ship = (Image: string) =>
    deploy({
      stackName: "shop",
      templateBody,
      parameters: { Image, VpcId: "vpc-0a1b2c3d", Subnets: "subnet-0a1b2c3d,subnet-4e5f6a7b" },
      capabilities: ["CAPABILITY_IAM"],
      region: "us-east-1",
      credentials: { accessKeyId: "demo", secretAccessKey: "demo" },
      endpointUrl,
      signal,
      onEvent,
    });

  onEvent?.({
    type: "demo-step",
    message: `Deploy an ECS service that runs ${GOOD_IMAGE}, to a simulated AWS.`,
  });
  onEvent?.({ type: "demo-succeeded", result: await ship(GOOD_IMAGE) });

  onEvent?.({ type: "demo-step", message: `Ship ${BAD_IMAGE}, which crashes as it starts.` });
  const error = await ship(BAD_IMAGE).catch((thrown: unknown) => thrown);
  if (!(error instanceof StackwrightError)) throw failed("DEMO_FAILED", "The bad revision did not fail.");
  const report: Partial<StackReport> = error.details ?? {};
  if (!report.services?.[0]?.failures[0]?.log) throw error;
  onEvent?.({ type: "demo-failed", finding: error.toFinding(), report });
}

/** A real profile, FIPS setting or proxy could send the demo's requests elsewhere, or stop them. */
function forgetAwsConfiguration(): void {
  for (const name of Object.keys(process.env)) {
    if (/^AWS_(?!SDK_JS_)|_PROXY$/i.test(name)) delete process.env[name];
  }
  process.env.AWS_CONFIG_FILE = devNull;
  process.env.AWS_SHARED_CREDENTIALS_FILE = devNull;
  process.env.AWS_EC2_METADATA_DISABLED = "true";
}
