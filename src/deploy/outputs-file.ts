import { accessSync, constants, existsSync, mkdirSync, statSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { failed, invalid, messageOf } from "../core/errors.ts";
import { filePathOf } from "../sources/file-path.ts";

type Outputs = Array<{ stack: string; outputs?: Record<string, string> }>;

/** Checks the place before anything is deployed, and gives what writes there in the CDK CLI's format. */
export function outputsWriter(file: string | undefined): (stacks: Outputs) => void {
  if (file === undefined) return () => {};
  const path = filePathOf(file);
  try {
    mkdirSync(dirname(path), { recursive: true });
    if (path === "" || statSync(path, { throwIfNoEntry: false })?.isDirectory())
      throw new Error("it is a folder");
    accessSync(existsSync(path) ? path : dirname(path), constants.W_OK);
  } catch (error) {
    throw invalid("OUTPUTS_UNWRITABLE", `Cannot write the outputs to ${path}: ${messageOf(error)}.`);
  }
  return (stacks) => {
    const entries = stacks.flatMap(({ stack, outputs }) => (outputs ? [[stack, outputs]] : []));
    try {
      writeFileSync(path, `${JSON.stringify(Object.fromEntries(entries), null, 2)}\n`);
    } catch (error) {
      throw failed(
        "OUTPUTS_UNWRITABLE",
        `The deploy is over, but its outputs are not in ${path}: ${messageOf(error)}.`,
      );
    }
  };
}
