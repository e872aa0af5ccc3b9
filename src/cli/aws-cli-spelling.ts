const GLOBAL_WITH_VALUE = [
  ...["region", "profile", "endpoint-url", "ca-bundle", "cli-read-timeout", "cli-connect-timeout"],
  ...["output", "query", "color", "cli-binary-format", "cli-error-format"],
];
const GLOBAL_SWITCHES = [
  ...["no-verify-ssl", "debug", "no-paginate", "no-sign-request", "no-cli-pager"],
  ...["cli-auto-prompt", "no-cli-auto-prompt"],
];
const DEPLOY = [
  ...[
    "template-file",
    "stack-name",
    "s3-bucket",
    "s3-prefix",
    "kms-key-id",
    "force-upload",
    "role-arn",
    "tags",
  ],
  ...["parameter-overrides", "capabilities", "notification-arns", "no-execute-changeset"],
  ...["disable-rollback", "no-disable-rollback", "fail-on-empty-changeset", "no-fail-on-empty-changeset"],
];
const FLAGS = [...GLOBAL_WITH_VALUE, ...GLOBAL_SWITCHES, ...DEPLOY];

/**
 * Rewrites what the AWS CLI allows: global flags before the command, and in a deploy a unique prefix of a flag.
 * Only its own flags can be shortened, so that no flag of ours ever makes a script's spelling ambiguous.
 */
export function fromAwsCliSpelling(given: string[]): string[] {
  const words = given.map(spelledOut);
  let at = 0;
  for (;;) {
    const [, name = "", value] = /^--([^=]+)(=)?/.exec(words[at] ?? "") ?? [];
    if (GLOBAL_WITH_VALUE.includes(name)) at += value ? 1 : 2;
    else if (GLOBAL_SWITCHES.includes(name) || name === "json") at += 1;
    else break;
  }
  const command = words[at];
  if (command === "deploy" || command === "plan") return [command, ...words.toSpliced(at, 1)];
  // Another command's name may be several words long, so the flags go in front of its own first flag.
  const rest = given.slice(at);
  const firstFlag = rest.findIndex((word) => word.startsWith("-"));
  return rest.toSpliced(firstFlag < 0 ? rest.length : firstFlag, 0, ...given.slice(0, at));
}

function spelledOut(word: string): string {
  return word.replace(/^--([^=]+)/, (typed, prefix: string) => {
    const [only, ...others] = FLAGS.filter((flag) => flag.startsWith(prefix));
    return only && others.length === 0 ? `--${only}` : typed;
  });
}
