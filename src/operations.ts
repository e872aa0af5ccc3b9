// Each operation is loaded at its first call, so a program that runs local stacks never parses the AWS SDK.

type Operation = (options: never) => Promise<unknown>;

function onDemand<Name extends string, Module extends Record<Name, Operation>>(
  name: Name,
  load: () => Promise<Module>,
): Module[Name] {
  return (async (options: never) => (await load())[name](options ?? ({} as never))) as Module[Name];
}

export const deployApp = onDemand("deployApp", () => import("./deploy/app/deploy-app.ts"));
export const planApp = onDemand("planApp", () => import("./deploy/app/deploy-app.ts"));
export const destroyApp = onDemand("destroyApp", () => import("./deploy/app/destroy-app.ts"));
export const cancel = onDemand("cancel", () => import("./deploy/cancel.ts"));
export const deploy = onDemand("deploy", () => import("./deploy/deploy.ts"));
export const plan = onDemand("plan", () => import("./deploy/deploy.ts"));
export const destroy = onDemand("destroy", () => import("./deploy/destroy.ts"));
export const timeline = onDemand("timeline", () => import("./deploy/timeline/timeline.ts"));
export const watch = onDemand("watch", () => import("./deploy/watch.ts"));

export const drift = onDemand("drift", () => import("./diagnosis/drift/drift.ts"));

export const localAgentRemove = onDemand("localAgentRemove", () => import("./local/agents.ts"));
export const localAgentStart = onDemand("localAgentStart", () => import("./local/agents.ts"));
export const localAgentStop = onDemand("localAgentStop", () => import("./local/agents.ts"));
export const localBackupCreate = onDemand("localBackupCreate", () => import("./local/backup/create.ts"));
export const localBackupDiscard = onDemand("localBackupDiscard", () => import("./local/backup/restore.ts"));
export const localBackupRestore = onDemand("localBackupRestore", () => import("./local/backup/restore.ts"));
export const localBackupVerify = onDemand("localBackupVerify", () => import("./local/backup/verify.ts"));
export const localDown = onDemand("localDown", () => import("./local/down.ts"));
export const localInit = onDemand("localInit", () => import("./local/init.ts"));
export const localList = onDemand("localList", () => import("./local/list.ts"));
export const localLogs = onDemand("localLogs", () => import("./local/logs.ts"));
export const localResume = onDemand("localResume", () => import("./local/maintenance/resume.ts"));
export const localRelease = onDemand("localRelease", () => import("./local/release.ts"));
export const localStatus = onDemand("localStatus", () => import("./local/status.ts"));
export const localRestart = onDemand("localRestart", () => import("./local/up.ts"));
export const localUp = onDemand("localUp", () => import("./local/up.ts"));

export const repairAbandon = onDemand("repairAbandon", () => import("./repair/abandon.ts"));
export const repairAdopt = onDemand("repairAdopt", () => import("./repair/adopt.ts"));
export const doctor = onDemand("doctor", () => import("./repair/doctor.ts"));
export const repairForget = onDemand("repairForget", () => import("./repair/remove.ts"));
export const repairRecreate = onDemand("repairRecreate", () => import("./repair/remove.ts"));
export const repairResume = onDemand("repairResume", () => import("./repair/resume.ts"));
export const repairStatus = onDemand("repairStatus", () => import("./repair/status.ts"));
export const repairUnstick = onDemand("repairUnstick", () => import("./repair/unstick.ts"));
