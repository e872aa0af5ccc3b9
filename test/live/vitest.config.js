import { defineConfig } from "vitest/config";

// Apart from the other projects, so that no `vitest` command reaches a real account by accident.
export default defineConfig({
  test: {
    name: "live",
    include: ["test/live/*.test.js"],
    globalSetup: ["test/live/opt-in.js"],
    server: { deps: { external: [/\/dist\//] } },
    reporters: ["verbose"],
    maxConcurrency: 4,
    fileParallelism: false,
    testTimeout: 30 * 60_000,
    hookTimeout: 30 * 60_000,
  },
});
