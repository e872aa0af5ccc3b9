import { useFaultProxy } from "../support/simulator.js";

/** Options that leave, as Ctrl-C does, at the first such request. */
export async function leavingAt(aws, wanted) {
  const leaving = new AbortController();
  const after = ({ action }) => {
    if (action === wanted) leaving.abort();
  };
  return { signal: leaving.signal, endpointUrl: (await useFaultProxy(aws, { after })).url };
}
