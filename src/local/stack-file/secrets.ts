import { looksSecret } from "../../core/mask.ts";

const SECRET_SUFFIX = /(^|_)(PASS|PW|SALT|DSN|AUTH|COOKIE)$|_(KEY|PWD)$/i;
const SETTING = /^(true|false|yes|no|on|off|none|null)$/i;

/** The values to mask: those with a secret's name, and the passwords inside URLs. */
export function namedSecrets(variables: Iterable<[string, string | undefined]>): string[] {
  return [...variables].flatMap(([name, value = ""]) => {
    if (looksSecret(name) || SECRET_SUFFIX.test(name)) return SETTING.test(value) ? [] : [value];
    return /^\w[\w+.-]*:\/\/[^\s:/@]*:([^\s/]+)@/.exec(value)?.[1] ?? [];
  });
}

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
