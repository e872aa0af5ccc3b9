import type { ContainerDefinition } from "@aws-sdk/client-ecs";
import { sha256 } from "../core/digest.ts";

/**
 * A word of a command has no name, so the masker knows it by its place. With no container it is that place in any.
 * The hash keeps a container called `token-api` from passing for a secret's name.
 */
export const commandWordName = (
  container: string | undefined,
  property: "EntryPoint" | "Command",
  index: number,
) => `${sha256(container ?? "")} ${property}[${index}]`;

/** What an application is given and so may log, under the names by which the masker knows the secret ones. */
export function namedValuesOf({
  name,
  environment = [],
  entryPoint = [],
  command = [],
}: ContainerDefinition) {
  type Named = [name: string, value: string];
  const wordsOf = (container: string | undefined) => [
    ...entryPoint.map((word, index): Named => [commandWordName(container, "EntryPoint", index), word]),
    ...command.map((word, index): Named => [commandWordName(container, "Command", index), word]),
  ];
  return [
    ...environment.map(({ name = "", value = "" }): Named => [name, value]),
    ...wordsOf(name),
    ...wordsOf(undefined),
  ];
}
