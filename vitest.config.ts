import { defineConfig } from "vitest/config";

// The engine's process inherits these flags, and needs them to run from source.
const shared = { execArgv: ["--import", "tsx"], setupFiles: ["test/support/setup.ts"] };

export default defineConfig({
  test: {
    projects: [
      { test: { ...shared, name: "unit", include: ["src/**/*.test.ts"], testTimeout: 60_000, hookTimeout: 60_000 } },
      {
        test: {
          ...shared,
          name: "system",
          include: ["test/system/*.test.ts"],
          testTimeout: 900_000,
          hookTimeout: 900_000,
          fileParallelism: false,
        },
      },
    ],
  },
});
