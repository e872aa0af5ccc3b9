import { createMasker, namedSecrets } from "../../core/mask.ts";

/** The inherited environment is full of settings such as `MAX_TOKENS=100`, so only long values count. */
export function inheritedSecrets(): string[] {
  return namedSecrets(Object.entries(process.env)).filter((value) => value.length >= 8);
}

/** An env file is where secrets are kept, so there a value that looks generated counts whatever its name. */
export function envFileSecrets(variables: Map<string, string>): string[] {
  const looksGenerated = (value: string) =>
    /^[^\s/.]\S{11,}$/.test(value) && /\d/.test(value) && /[a-z]/i.test(value) && !/:\/\/|:\d+$/.test(value);
  return [...namedSecrets(variables), ...[...variables.values()].filter(looksGenerated)];
}

/** Inputs are no place for secrets, but one that is put there is not shown. */
export function shownInput(name: string, value: string): string {
  const masker = createMasker();
  masker.addVariables([[name, value]]);
  return masker.mask(value);
}
