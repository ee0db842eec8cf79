import fc from "fast-check";
import { afterAll } from "vitest";
import { removeScratchFolders } from "./fixtures.ts";

fc.configureGlobal({ seed: 1 });
afterAll(removeScratchFolders);
