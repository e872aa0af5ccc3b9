import { networkInterfaces } from "node:os";
import type { Listener } from "../../process/listeners.ts";
import { processTable } from "../../process/table.ts";
import { parseAddress } from "../address.ts";

const WILDCARDS = ["0.0.0.0", "::"];

/** The IP addresses of this machine that `address` names. None when it is another machine's. */
export async function localIpsOf(address: string): Promise<string[]> {
  const host = parseAddress(address)?.host ?? "";
  if (host === "localhost" || WILDCARDS.includes(host)) return ["127.0.0.1", "::1"];
  if (/^127\.[\d.]+$|^::1$/.test(host)) return [host];
  const { lookup } = await import("node:dns/promises");
  const ips = (await lookup(host, { all: true }).catch(() => [])).map((found) => found.address);
  const own = Object.values(networkInterfaces()).flatMap((each) => each?.map((one) => one.address) ?? []);
  return ips.filter((ip) => ip.startsWith("127.") || own.includes(ip));
}

/** The sockets on this machine that a connection to `address` could reach. */
export function listenersAt(address: string, localIps: string[], listeners: Listener[]): Listener[] {
  const port = parseAddress(address)?.port;
  const reachable = localIps.length > 0 ? [...localIps, ...WILDCARDS] : [];
  return listeners.filter((listener) => listener.port === port && reachable.includes(listener.ip));
}

/** Names the process that holds a socket, if this user may see it. */
export function holderOf(listener: Listener) {
  return processTable()
    .all()
    .find(({ pid }) => listener.isHeldBy(pid));
}
