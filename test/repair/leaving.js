import { useFaultProxy } from "../support/simulator.js";

/** Options that leave, as Ctrl-C does, at the nth such request. */
export async function leavingAt(aws, wanted, nth = 1) {
  const leaving = new AbortController();
  let seen = 0;
  const after = ({ action }) => {
    if (action === wanted && ++seen === nth) leaving.abort();
  };
  return { signal: leaving.signal, endpointUrl: (await useFaultProxy(aws, { after })).url };
}
