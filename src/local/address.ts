/** Reads `6390`, `host:6390` or `[::1]:6390`. The host defaults to `localhost`. */
export function parseAddress(text: string): { host: string; port: number } | undefined {
  const [, name, ipv6, digits] = /^(?:(?:([\w.-]+)|\[([\da-f:.]+)\])?:)?(\d{1,5})$/i.exec(text.trim()) ?? [];
  const port = Number(digits);
  return port >= 1 && port <= 65_535
    ? { host: (name ?? ipv6 ?? "localhost").toLowerCase(), port }
    : undefined;
}

export function formatAddress({ host, port }: { host: string; port: number }): string {
  return host.includes(":") ? `[${host}]:${port}` : `${host}:${port}`;
}

export function sameAddress(a: string, b: string): boolean {
  const canonical = (address: string) =>
    address.replace(/^(127\.0\.0\.1|0\.0\.0\.0|\[::1?\]):/, "localhost:");
  return canonical(a) === canonical(b);
}
