import { localList } from "../../../local/list.ts";
import { listView } from "../../../views/local/status.ts";
import { type OutputFlags, run } from "../../run.ts";

export function list(flags: OutputFlags): Promise<void> {
  return run(flags, listView, localList);
}
