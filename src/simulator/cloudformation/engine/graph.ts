interface Graph<T> {
  nodes: Iterable<T>;
  /** The nodes that must have succeeded first. */
  after(node: T): T[];
  /** Resolves to whether the node succeeded. */
  visit(node: T): Promise<boolean>;
  /** Once it aborts, nothing more is begun. */
  signal?: AbortSignal;
}

/** Visits each node as soon as those before it have succeeded, and gives the ones that failed. */
export async function runGraph<T>({ nodes, after, visit, signal }: Graph<T>): Promise<T[]> {
  const outcomes = new Map<T, Promise<boolean>>();
  const failed: T[] = [];
  const run = async (node: T) => {
    const ready = await Promise.all(after(node).map(outcomeOf));
    if (!ready.every(Boolean) || signal?.aborted) return false;
    const succeeded = await visit(node);
    if (!succeeded) failed.push(node);
    return succeeded;
  };
  function outcomeOf(node: T): Promise<boolean> {
    if (!outcomes.has(node)) {
      // Resources left by different templates can form a cycle, which this breaks.
      outcomes.set(node, Promise.resolve(true));
      outcomes.set(node, run(node));
    }
    return outcomes.get(node) as Promise<boolean>;
  }
  await Promise.all([...nodes].map(outcomeOf));
  return failed;
}

/** Runs a graph in which the first failure cancels the nodes that are under way. */
export function runUntilFailure<T>(
  graph: Omit<Graph<T>, "visit">,
  visit: (node: T, signal: AbortSignal) => Promise<boolean>,
): Promise<T[]> {
  const failure = new AbortController();
  const signal = graph.signal ? AbortSignal.any([graph.signal, failure.signal]) : failure.signal;
  return runGraph({
    ...graph,
    signal,
    async visit(node) {
      const succeeded = await visit(node, signal);
      if (!succeeded) failure.abort();
      return succeeded;
    },
  });
}
