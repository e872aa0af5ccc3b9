import type { StackEvent, StackFailure } from "../events.ts";

type ConstructPaths = () => ReadonlyMap<string, string>;

/** Adds the construct to whatever in an event names a resource. */
export function withConstructs(event: StackEvent, paths: ConstructPaths): StackEvent {
  if (event.type === "resource") return { ...event, constructPath: paths().get(event.path) };
  if ("service" in event) return { ...event, constructPath: paths().get(event.service) };
  if (event.type !== "plan") return event;
  const changes = event.changes.map((change) => ({ ...change, constructPath: paths().get(change.path) }));
  return { ...event, changes };
}

/** Says which construct each resource behind a failure comes from. */
export function blameConstructs(failure: StackFailure, paths: ConstructPaths): StackFailure {
  const { cause, services = [], rollbackFailures = [], evidence = [] } = failure;
  const failing = services.filter(({ success }) => success === false).map(({ service }) => service);
  const blamed = new Set([cause?.path ?? "", ...failing, ...rollbackFailures.map(({ path }) => path)]);
  const blame = [...blamed]
    .filter((path) => paths().has(path))
    .map((path) => `${path} is the construct ${paths().get(path)}`);
  const named = evidence.map((line) => {
    const [path = ""] = line.split(/[ :]/, 1);
    const construct = paths().get(path);
    return construct ? `${construct} [${path}]${line.slice(path.length)}` : line;
  });
  return blame.length + named.length === 0 ? failure : { ...failure, evidence: [...blame, ...named] };
}
