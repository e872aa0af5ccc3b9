import { mapStrings } from "./data.ts";

export const MASK = "****";

const SECRET_WORD = "password|passwd|passphrase|secret|token|api[_-]?key|access[_-]?key|private[_-]?key";

/** In each pattern the first group is kept and the rest of the match is the secret. */
const RECOGNISABLE_SECRETS = [
  /()-----BEGIN [A-Z ]{0,30}PRIVATE KEY-----[\s\S]*?(?:-----END [A-Z ]{0,30}PRIVATE KEY-----|$)/g,
  /()\b(?:AKIA|ASIA)[A-Z0-9]{16}\b/g,
  /()\b(?:gh[pousr]_|github_pat_|glpat-|xox[abprs]-|[sr]k_(?:live|test)_|npm_(?=[A-Za-z0-9]{36})|sk-)[\w-]{20,}/g,
  /()(?<![\w-])eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*/g,
  /(:\/\/[^\s:/@]{0,256}:)[^\s/]{1,256}(?=@)/g,
  /(\bBearer |\bAuthorization["']?[:=] ?["']?Basic )(?=[\w.~+/=-]{0,64}[\d=])[\w.~+/=-]{8,}/gi,
  /([?&](?:X-Amz-Signature|sig)=)[^&\s"']+/gi,
  new RegExp(`((?:${SECRET_WORD})\\\\?["']?\\s?[=:]\\s?\\\\?["'])(?!arn:|\\{\\{)[^"'\\\\\\n]+`, "gi"),
  // After a colon and a space, a plain lower-case word is prose: "unable to read secret: access denied".
  new RegExp(
    `((?:${SECRET_WORD})(?: ?= ?|: (?=\\S{0,64}[\\d!@#$%^&_])))(?!arn:|\\{\\{)[^\\s"'\\\\,;&]+`,
    "gi",
  ),
];

/** Fields that hold our own vocabulary. Scripts branch on them, so a secret that happens to match is no leak. */
const VOCABULARY = new Set(["type", "kind", "outcome", "code", "status", "state", "action", "time"]);

/** Below this length a secret is masked only as a whole word, or it would blank out parts of ordinary names. */
const DISTINCTIVE_LENGTH = 8;
const SHORTEST_SECRET = 3;

export interface Masker {
  /** Masks this value from now on. */
  add(secret: string): void;
  /** A copy of a string or of plain data, without known or recognisable secrets. */
  mask<T>(value: T): T;
}

export function looksSecret(name: string): boolean {
  return new RegExp(`${SECRET_WORD}|credential`, "i").test(name);
}

export function createMasker(): Masker {
  const secrets = new Set<string>();
  let known: RegExp | undefined;

  function maskText(text: string): string {
    if (secrets.size > 0) known ??= anyOf(secrets);
    const masked = known ? text.replace(known, MASK) : text;
    return RECOGNISABLE_SECRETS.reduce((rest, pattern) => rest.replace(pattern, `$1${MASK}`), masked);
  }

  return {
    add(secret) {
      for (const spelling of spellingsOf(secret)) {
        if (spelling.length >= SHORTEST_SECRET && spelling !== MASK) secrets.add(spelling);
      }
      known = undefined;
    },
    mask: (value) => mapStrings(value, (text, key) => (VOCABULARY.has(key) ? text : maskText(text))),
  };
}

/** Services echo a value inside JSON, in a URL, encoded or a line at a time. */
function spellingsOf(secret: string): string[] {
  const bytes = Buffer.from(secret);
  const lines = secret.split(/\r?\n/).filter((line) => line.length >= DISTINCTIVE_LENGTH);
  const encoded = [encodeURIComponent(bytes.toString()), bytes.toString("base64")];
  return [secret.trim(), JSON.stringify(secret).slice(1, -1), ...lines, ...encoded];
}

function anyOf(secrets: Set<string>): RegExp {
  const longestFirst = [...secrets].sort((a, b) => b.length - a.length);
  const patterns = longestFirst.map((secret) => {
    const literal = secret.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
    return secret.length >= DISTINCTIVE_LENGTH ? literal : `(?<![\\w-])${literal}(?![\\w-])`;
  });
  return new RegExp(patterns.join("|"), "g");
}
