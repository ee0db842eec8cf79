// The engine's own process. ONNX Runtime blocks the thread that calls it, which a server cannot afford.
import { createBirpc } from "birpc";
import { loadRuntimeFrom } from "./runtime.ts";
import { createService, type EngineCallbacks, type EngineService, type EngineSetup } from "./service.ts";

export type EngineProcess = EngineService & { load(setup: EngineSetup): Promise<void> };

const functions = {
  async load(setup) {
    loadRuntimeFrom(process.argv[2]);
    Object.assign(functions, await createService(setup, server));
  },
} as EngineProcess;

const server: EngineCallbacks = createBirpc<EngineCallbacks, EngineProcess>(functions, {
  post: (message) => process.send?.(message),
  on: (receive) => process.on("message", receive),
  eventNames: ["token", "batchDone"],
  timeout: -1,
});

process.on("disconnect", () => process.exit());
// Ctrl-C reaches the whole process group, and it is for the server to decide when the engine stops.
process.on("SIGINT", () => {});
