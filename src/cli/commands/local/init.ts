import { localInit } from "../../../local/init.ts";
import { initView } from "../../../views/local/local.ts";
import { type OutputFlags, run } from "../../run.ts";

export function init(flags: OutputFlags): Promise<void> {
  return run(flags, initView, localInit);
}
