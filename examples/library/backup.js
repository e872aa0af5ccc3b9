// Backs a running stack up, spoils its data, and gets exactly the old data back.
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import {
  localBackupCreate,
  localBackupDiscard,
  localBackupRestore,
  localBackupVerify,
  localDown,
  localResume,
  localUp,
} from "stackwright";
import { cwd } from "./scratch.js";

const orders = join(cwd, "data/orders.txt");
mkdirSync(join(cwd, "data"));
writeFileSync(orders, "three orders");
writeFileSync(join(cwd, "stackwright.yaml"), "members: { db: { command: sleep 60, data: [data] } }\n");

const backup = { cwd, file: "before.tar" };
try {
  await localUp({ cwd });
  await localBackupCreate(backup);
  console.log("verify:", (await localBackupVerify(backup)).data);

  writeFileSync(orders, "a failed migration");
  await localDown({ cwd, preserveState: true });
  await localBackupRestore(backup);
  await localResume({ cwd });
  console.log("restored:", readFileSync(orders, "utf8"));

  console.log("discard:", (await localBackupDiscard({ cwd })).outcome);
} finally {
  await localDown({ cwd });
}
