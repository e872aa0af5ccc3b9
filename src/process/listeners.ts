import { spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { SocketAddress } from "node:net";
import { openPaths } from "./inspect.ts";
import { HAS_PROCFS } from "./table.ts";

/** A listening TCP socket. */
export interface Listener {
  /** `0.0.0.0` or `::` for every address of the machine. */
  ip: string;
  port: number;
  isHeldBy(pid: number): boolean;
}

export function listListeners(): Listener[] {
  return HAS_PROCFS ? procfsListeners() : lsofListeners();
}

function procfsListeners(): Listener[] {
  const tables = ["/proc/net/tcp", "/proc/net/tcp6"].filter((path) => existsSync(path));
  const lines = tables.flatMap((path) => readFileSync(path, "utf8").split("\n"));
  return lines.flatMap((line) => {
    const [, local = "", , state, , , , , , inode] = line.trim().split(/\s+/);
    if (state !== "0A") return [];
    const [ip = "", port = ""] = local.split(":");
    const isHeldBy = (pid: number) => openPaths(pid).includes(`socket:[${inode}]`);
    return [{ ip: ipFromHex(ip), port: Number.parseInt(port, 16), isHeldBy }];
  });
}

/** The kernel prints an address as 32-bit words in the machine's byte order. */
function ipFromHex(hex: string): string {
  const words = Uint32Array.from(hex.match(/.{8}/g) ?? [], (word) => Number.parseInt(word, 16));
  const bytes = Buffer.from(words.buffer);
  if (bytes.length === 4) return bytes.join(".");
  const address = bytes.toString("hex").replace(/.{4}(?!$)/g, "$&:");
  return new SocketAddress({ address, family: "ipv6" }).address.replace(/^::ffff:(?=\d+\.)/, "");
}

export function lsofListeners(): Listener[] {
  const env = { PATH: "/usr/sbin:/usr/bin" };
  const { stdout, error } = spawnSync("lsof", ["-nP", "-iTCP", "-sTCP:LISTEN", "-Fpn"], {
    env,
    encoding: "utf8",
  });
  if (error) throw error;
  return stdout.split(/^p/m).flatMap((block) =>
    [...block.matchAll(/^n\[?(.*?)\]?:(\d+)$/gm)].map(([, ip = "", port]) => ({
      ip: ip === "*" ? "::" : ip,
      port: Number(port),
      isHeldBy: (pid: number) => pid === Number.parseInt(block, 10),
    })),
  );
}
