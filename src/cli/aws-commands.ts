import { type Command, Option } from "commander";
import { addAwsCommand } from "./aws-flags.ts";
import { duration, wholeNumber } from "./flags.ts";

const CAPABILITIES = ["CAPABILITY_IAM", "CAPABILITY_NAMED_IAM", "CAPABILITY_AUTO_EXPAND"];
const ALLOW_DATA_LOSS = ["--allow-data-loss <id...>", "resources whose data may be lost"] as const;

export function addAwsCommands(program: Command): void {
  const deploy = addAwsCommand(
    program,
    "deploy",
    "create or update a stack, and show live why a rollout fails",
    "deploy --template-file app.yaml --stack-name shop --parameter-overrides Image=shop/web:2",
  );
  withDeployFlags(deploy).action(async (flags) =>
    (await import("./commands/deploy.ts")).deployCommand(flags),
  );

  const plan = addAwsCommand(
    program,
    "plan",
    "show what a deploy would change, and execute nothing",
    "plan --template-file app.yaml --stack-name shop",
  );
  withDeployFlags(plan).action(async (flags) => (await import("./commands/deploy.ts")).planCommand(flags));

  addAwsCommand(
    program,
    "watch <stack>",
    "follow the running operation, or explain the last one",
    "watch shop",
  ).action(async (stack, flags) => (await import("./commands/watch.ts")).watchCommand(stack, flags));

  addAwsCommand(
    program,
    "cancel <stack>",
    "cancel the running update and follow its rollback",
    "cancel shop",
  ).action(async (stack, flags) => (await import("./commands/cancel.ts")).cancelCommand(stack, flags));

  addAwsCommand(program, "destroy <stack>", "delete a stack", "destroy shop --allow-data-loss Uploads --yes")
    .option(...ALLOW_DATA_LOSS)
    .option("-y, --yes", "do not ask; losing data still takes --allow-data-loss")
    .option("--role-arn <arn>", "the role that CloudFormation acts as")
    .action(async (stack, flags) => (await import("./commands/destroy.ts")).destroyCommand(stack, flags));
}

/** `plan` takes them all, so that one word turns a deploy into its plan. */
function withDeployFlags(command: Command): Command {
  return command
    .optionsGroup("What to deploy (on an update, what is left out keeps its value):")
    .option("--template-file <file>", "a JSON or YAML template")
    .option("--stack-name <name>", "the stack to create or update")
    .option("--change-set <arn>", "a change set that was reviewed, in place of a template")
    .option("--revert-drift", "also undo changes made by hand; with no template, do only that")
    .option("--parameter-overrides <values...>", "Key=Value words, JSON, or file://path")
    .option("--tags <values...>", "Key=Value words, JSON, or file://path; replaces all tags")
    .addOption(new Option("--capabilities <names...>", "what the template may do").choices(CAPABILITIES))
    .option("--role-arn <arn>", "the role that CloudFormation acts as")
    .option("--notification-arns <arns...>", "SNS topics for the stack's events")
    .optionsGroup("Uploads:")
    .option("--s3-bucket <bucket>", "needed for a template over 51,200 bytes")
    .option("--s3-prefix <prefix>", "the folder in that bucket")
    .option("--kms-key-id <key>", "encrypt uploads with this key")
    .option("--force-upload", "upload even what is there already")
    .optionsGroup("Execution:")
    .option(...ALLOW_DATA_LOSS)
    .option("--skip-check <code...>", "deploy in spite of these predictions; never the data-loss guard")
    .option("--cancel-after-failures <n>", "cancel once this many ECS tasks have failed", wholeNumber(1))
    .option(
      "--hung-grace <duration>",
      "cancel this long after an ECS rollback goes unnoticed (default 5m)",
      duration,
    )
    .option("--no-execute-changeset", "leave the change set for review")
    .option("--disable-rollback", "keep what succeeded when a resource fails")
    .option("--no-disable-rollback", "roll back when a resource fails (the default)")
    .option("--fail-on-empty-changeset", "exit 1 when there is nothing to deploy")
    .option("--no-fail-on-empty-changeset", "exit 0 when there is nothing to deploy (the default)");
}
