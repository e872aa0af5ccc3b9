import { mapStrings } from "./data.ts";

export const MASK = "****";

const SECRET_WORD = "password|passwd|passphrase|secret|token|api[_-]?key|access[_-]?key|private[_-]?key";

/** What stands before a secret in text. AWS's request tokens are for its support, and parsers speak of tokens too. */
const SECRET_LABEL = `(?:${SECRET_WORD}|secret[_-]?key(?:_base)?|[_-]pass|[_;-]pwd)(?<!(?:request|next|unexpected )token)`;
/** A pointer to a secret, or the news that it is not set, which may be the whole diagnosis. */
const NO_SECRET = String.raw`(?!arn:|\{\{|(?:undefined|null|none|true|false)(?![^\s"',;)]))`;

/** In each pattern the first group is kept and the rest of the match is the secret. */
const RECOGNISABLE_SECRETS = [
  /()-----BEGIN [A-Z ]{0,30}PRIVATE KEY-----[\s\S]*?(?:-----END [A-Z ]{0,30}PRIVATE KEY-----|$)/g,
  /()\b(?:AKIA|ASIA)[A-Z0-9]{16}\b/g,
  /()\b(?:gh[pousr]_|github_pat_|glpat-|xox[abprs]-|[sr]k_(?:live|test)_|npm_(?=[A-Za-z0-9]{36}))[\w-]{20,}/g,
  /()(?<![\w-])sk-(?=[\w-]{0,200}?[A-Za-z0-9]{20})[\w-]+/g,
  /()(?<![\w-])eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*/g,
  /(:\/\/[^\s:/@]{0,256}:)[^\s/]{1,256}(?=@)/g,
  /(\bBearer |\bAuthorization["']?[:=] ?["']?Basic )(?=[\w.~+/=-]{0,64}[\d=])[\w.~+/=-]{8,}/gi,
  /([?&](?:X-Amz-Signature|sig)=)[^&\s"']+/gi,
  new RegExp(`(${SECRET_LABEL}\\\\?["']?\\s?[=:]\\s?\\\\?["'])${NO_SECRET}[^"'\\\\\\n]+`, "gi"),
  // After a colon and a space, a plain lower-case word is prose: "unable to read secret: access denied".
  new RegExp(
    `(${SECRET_LABEL}(?: ?= ?|: (?=\\S{4})(?=\\S{0,64}[\\d!@#$%^&_])))${NO_SECRET}[^\\s"'\\\\,;&]+`,
    "gi",
  ),
];

/** Fields that hold our own vocabulary. Scripts branch on them, so a secret that happens to match is no leak. */
const VOCABULARY = new Set(["type", "kind", "outcome", "code", "status", "state", "action", "time"]);

const DISTINCTIVE_LENGTH = 8;
const SHORTEST_SECRET = 3;

export interface Masker {
  /** Masks this value from now on. */
  add(secret: string): void;
  /** Says that the variable of this name holds secrets, whatever it is called, and how to find them in its value. */
  addVariableName(name: string, secretsIn: (value: string) => string[]): void;
  /** Masks from now on the values of those variables that hold a secret. */
  addVariables(variables: Array<[name: string, value: string]>): void;
  /** Names text that is public, such as a stack's name. It stays whole, or suggested commands would not run. */
  spare(text: string): void;
  /** A copy of a string or of plain data, without known or recognisable secrets. */
  mask<T>(value: T): T;
}

export function looksSecret(name: string): boolean {
  return new RegExp(`${SECRET_WORD}|credential`, "i").test(name);
}

const SECRET_SUFFIX = /(^|_)(PASS|PW|SALT|DSN|AUTH|COOKIE)$|_(KEY|PWD)$/i;
const ABOUT_SECRET = /_(ARN|NAME|PATH|FILE|HOST|ENDPOINT|TTL)$/i;
const SETTING = /^(true|false|yes|no|on|off|none|null|arn:.*)$/i;

/** The values to mask: those with a secret's name, and the passwords inside URLs. */
export function namedSecrets(variables: Iterable<[string, string | undefined]>): string[] {
  return [...variables].flatMap(([name, value = ""]) => {
    const isNamed = (looksSecret(name) || SECRET_SUFFIX.test(name)) && !ABOUT_SECRET.test(name);
    if (isNamed) return SETTING.test(value) ? [] : [value];
    return /^\w[\w+.-]*:\/\/[^\s:/@]*:([^\s/]+)@/.exec(value)?.[1] ?? [];
  });
}

export function createMasker(): Masker {
  const secrets = new Set<string>();
  const finders = new Map<string, Array<(value: string) => string[]>>();
  const spared = new Set<string>();

  function add(secret: string): void {
    for (const spelling of spellingsOf(secret)) {
      if (spelling.length >= SHORTEST_SECRET && spelling !== MASK) secrets.add(spelling);
    }
  }

  function maskText(text: string): string {
    const spans = [...secrets].flatMap((secret) => spansOf(secret, text));
    const masked = blankOut(
      text,
      spans.filter((span) => !isWithin(spared, text, span)),
    );
    return RECOGNISABLE_SECRETS.reduce((rest, pattern) => rest.replace(pattern, `$1${MASK}`), masked);
  }

  return {
    add,
    addVariableName: (name, secretsIn) => finders.set(name, [...(finders.get(name) ?? []), secretsIn]),
    addVariables(variables) {
      for (const [name, value] of variables)
        for (const secretsIn of finders.get(name) ?? []) secretsIn(value).forEach(add);
      // A name is only a hint, and settings such as MAX_TOKENS=100 are short.
      for (const secret of namedSecrets(variables)) if (isDistinctive(secret)) add(secret);
    },
    spare: (text) => spared.add(text),
    mask: (value) => mapStrings(value, (text, key) => (VOCABULARY.has(key) ? text : maskText(text))),
  };
}

/** Services echo a value inside JSON, in a URL, encoded or a line at a time. */
export function spellingsOf(secret: string): string[] {
  const bytes = Buffer.from(secret);
  const lines = secret.split(/\r?\n/).filter((line) => line.length >= DISTINCTIVE_LENGTH);
  const encoded = [encodeURIComponent(bytes.toString()), bytes.toString("base64")];
  return [secret.trim(), JSON.stringify(secret).slice(1, -1), ...lines, ...encoded];
}

/** Any other secret is masked only as a whole word, or it would blank out parts of ordinary names. */
function isDistinctive(secret: string): boolean {
  const isMixed = secret.length >= 6 && /[a-z]/i.test(secret) && /[^a-z-]/i.test(secret);
  return isMixed || secret.length >= DISTINCTIVE_LENGTH;
}

type Span = [start: number, end: number];

function isWithin(names: Set<string>, text: string, [start, end]: Span): boolean {
  return [...names].some((name) =>
    text.slice(Math.max(0, end - name.length), start + name.length).includes(name),
  );
}

/** Secrets that overlap share one mask, so that none leaves the end of another in view. */
function blankOut(text: string, spans: Span[]): string {
  let [masked, done] = ["", 0];
  for (const [start, end] of spans.sort(([a], [b]) => a - b)) {
    if (start >= done) masked += text.slice(done, start) + MASK;
    done = Math.max(done, end);
  }
  return masked + text.slice(done);
}

function spansOf(secret: string, text: string): Span[] {
  const spans: Span[] = [];
  for (let start = text.indexOf(secret); start >= 0; ) {
    const end = start + secret.length;
    const counts = isDistinctive(secret) || !/[\w-]/.test(text.charAt(start - 1) + text.charAt(end));
    if (counts) spans.push([start, end]);
    start = text.indexOf(secret, counts ? end : start + 1);
  }
  return spans;
}
