import type { Provider } from "./provider.ts";

const providers = new Map<string, Provider>([]);

/** A type without a provider exists only in the engine's generic resource model. */
export function providerFor(type: string): Provider | undefined {
  return providers.get(type);
}
