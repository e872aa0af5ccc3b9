import { isRecord } from "../core/data.ts";

// Checks of a journal's fields, for commands that cannot afford to load a schema library.

/** Gives `value` as a `T`, or throws an error naming `path`. */
export type Shape<T> = (value: unknown, path: string) => T;

export function where<T>(expected: string, accepts: (value: unknown) => boolean): Shape<T> {
  return (value, path) => {
    if (!accepts(value)) throw new Error(`${path} is not ${expected}`);
    return value as T;
  };
}

export const text = where<string>("text", (value) => typeof value === "string");
export const flag = where<boolean>("true or false", (value) => typeof value === "boolean");
export const count = where<number>(
  "a whole number",
  (value) => Number.isInteger(value) && Number(value) >= 0,
);

export function matching(expected: string, pattern: RegExp): Shape<string> {
  return where(expected, (value) => typeof value === "string" && pattern.test(value));
}

export function oneOf<const T>(...choices: T[]): Shape<T> {
  return where(`one of ${choices.join(", ")}`, (value) => choices.includes(value as T));
}

export function optional<T>(shape: Shape<T>): Shape<T | undefined> {
  return (value, path) => (value === undefined ? undefined : shape(value, path));
}

const anyList = where<unknown[]>("a list", Array.isArray);
const anyRecord = where<Record<string, unknown>>("an object", isRecord);

export function list<T>(item: Shape<T>): Shape<T[]> {
  return (value, path) => {
    for (const [index, each] of anyList(value, path).entries()) item(each, `${path}[${index}]`);
    return value as T[];
  };
}

export function record<T>(fields: { [Key in keyof Required<T>]: Shape<T[Key]> }): Shape<T> {
  const checks = Object.entries<Shape<unknown>>(fields);
  return (value, path) => {
    const found = anyRecord(value, path);
    for (const [key, check] of checks) check(found[key], `${path}.${key}`);
    return value as T;
  };
}
