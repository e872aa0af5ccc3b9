import { sha256 } from "../../core/digest.ts";
import type { Instance } from "../state/journal.ts";
import { isIncidental } from "./inheritance.ts";

/** A program or a script may read these without being told to, as with PGPORT, PGDATA and DOCKER_HOST. */
const LOCATING =
  /(PORT|HOST|ADDR|ADDRESS|UR[LI]|SOCK|SOCKET|DATA|DIR|HOME|FILE|_PATH|CONFIG|CONTEXT|PROJECT|NAME|NAMESPACE)$/i;
const PLAIN_KILL = /^kill [\w "${}-]+$/;

/**
 * A digest of the variables that can aim an instance's stop command, given those of the shell and of the files.
 * The rest are left out, so that an everyday edit does not stand in the way of a stop.
 */
export function stopVariablesDigest(
  { id, traits }: Pick<Instance, "id" | "traits">,
  inherited: NodeJS.ProcessEnv,
  own: Record<string, string> = {},
): string | undefined {
  if (traits.stop.command === undefined) return undefined;
  const line = [traits.stop.command].flat().join(" ").trim();
  const named = (line.match(/\w+/g) ?? []).filter(
    // Every script runner changes PATH.
    (word) => Object.hasOwn(own, word) || (word !== "PATH" && !isIncidental(word)),
  );
  const implied = PLAIN_KILL.test(line) ? [] : Object.keys(own).filter((name) => LOCATING.test(name));
  const names = new Set([...named, ...implied]);
  const values = Object.entries({ ...inherited, ...own }).filter(([name]) => names.has(name));
  return sha256(JSON.stringify([id, values.sort()])).slice(0, 24);
}
