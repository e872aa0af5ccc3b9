import type { World } from "../world.ts";
import type { Stack, StackOutput } from "./model.ts";
import { liveStacks } from "./stacks.ts";

export interface Export {
  ExportingStackId: string;
  Name: string;
  Value: string;
}

export function exportsOf({ id, outputs }: Pick<Stack, "id" | "outputs">): Export[] {
  return outputs.flatMap(({ ExportName, OutputValue }) =>
    ExportName === undefined ? [] : { ExportingStackId: id, Name: ExportName, Value: OutputValue },
  );
}

export function findExport(world: World, name: string): { stack: Stack; output: StackOutput } | undefined {
  for (const stack of liveStacks(world)) {
    const output = stack.outputs.find(({ ExportName }) => ExportName === name);
    if (output) return { stack, output };
  }
  return undefined;
}

/** A stack in the middle of an update holds on to both its old imports and its new ones. */
export function importersOf(world: World, name: string): Stack[] {
  return liveStacks(world).filter(
    ({ status, deployment, update }) =>
      status !== "ROLLBACK_COMPLETE" && (deployment.imports.has(name) || update?.previous.imports.has(name)),
  );
}

/** Why these exports cannot be deleted or updated, if a stack other than `leaving` imports one. */
export function exportInUse(
  world: World,
  exports: Export[],
  verb: "deleted" | "updated",
  leaving: Stack[] = [],
): string | undefined {
  for (const { Name } of exports) {
    const importers = importersOf(world, Name).filter((stack) => !leaving.includes(stack));
    const names = importers.map(({ name }) => name).join(", ");
    if (names) return `Export ${Name} cannot be ${verb} as it is in use by ${names}`;
  }
  return undefined;
}
