import { createMasker } from "../../core/mask.ts";
import type { Stack } from "../state/evidence.ts";
import { secretFinder } from "./fingerprints.ts";

export interface LogMasker {
  /** Masks from now on these values, and whatever secrets the stack has so far been launched with. */
  learn(stack: Stack, secrets: string[]): void;
  mask(text: string): string;
}

export function createLogMasker(): LogMasker {
  const masker = createMasker();
  let findSecrets: ReturnType<typeof secretFinder> | undefined;
  return {
    learn(stack, secrets) {
      for (const secret of secrets) masker.add(secret);
      findSecrets = secretFinder(stack, secrets);
    },
    mask(text) {
      for (const secret of findSecrets?.(text) ?? []) masker.add(secret);
      return masker.mask(text);
    },
  };
}
