import { formatDuration } from "../../core/duration.ts";
import { flag } from "../../core/finding.ts";
import { overrideFlags } from "../../deploy/stack/parameters.ts";
import type { Session } from "./session.ts";

// A suggested command repeats the flags of this one, or it would do something else.

function parameterFlags({ options, given, found }: Session): string[] {
  return overrideFlags(options.parameters, given?.input.template, found?.parameters);
}

/** The flags that gave the user's template, which every repair with a template takes. */
export function templateFlags(session: Session): string[] {
  const { options } = session;
  return [
    ...flag("--template-file", options.templateFile),
    ...flag("--app", options.app),
    ...parameterFlags(session),
    ...flag("--capabilities", options.capabilities),
    ...flag("--s3-bucket", options.s3Bucket),
    ...flag("--s3-prefix", options.s3Prefix),
    ...flag("--kms-key-id", options.kmsKeyId),
  ];
}

/** Those, and the flags that steer a converge. The journal keeps `--start-empty`, so a resume needs none. */
export function resumeFlags(session: Session): string[] {
  const { allowDataLoss, skipCheck, cancelAfterFailures, hungGraceMs } = session.options;
  return [
    ...templateFlags(session),
    ...flag("--allow-data-loss", allowDataLoss),
    ...flag("--skip-check", skipCheck),
    ...flag("--cancel-after-failures", cancelAfterFailures),
    ...flag("--hung-grace", hungGraceMs === undefined ? [] : formatDuration(hungGraceMs)),
  ];
}

/** For a resume that names its own template, or none. */
export function flagsBesideTemplate(session: Session): string[] {
  return resumeFlags({
    ...session,
    options: { ...session.options, templateFile: undefined, app: undefined },
  });
}

export function removalFlags(session: Session): string[] {
  return [...resumeFlags(session), ...(session.options.startEmpty ? ["--start-empty"] : [])];
}
