import { createRequire } from "node:module";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import type * as OnnxRuntime from "onnxruntime-node";

export interface Tensor<Data = Float32Array> {
  data: Data;
  dims: readonly number[];
}
export type Tensors = Record<string, Tensor>;
export type Inputs = Record<string, Tensor<Float32Array | Int32Array>>;

/** Runs a graph on the inputs that it needs. `fetches` gives each wanted value the name to return it under. */
export type Session = (inputs: Inputs, fetches: Record<string, string>) => Promise<Tensors>;

/** Every session has a pool of its own, and a layer's products are too small to gain from more. */
const MAX_THREADS = 8;

let requireRuntime = createRequire(import.meta.url);

export function loadRuntimeFrom(folder: string): void {
  requireRuntime = createRequire(join(folder, "package.json"));
}

export async function createSession(model: Uint8Array): Promise<Session> {
  // ONNX Runtime reports usage to its maker unless this is set before it loads.
  process.env.ORT_DISABLE_TELEMETRY = "1";
  const runtime: typeof OnnxRuntime = requireRuntime("onnxruntime-node");
  const session = await runtime.InferenceSession.create(model, {
    intraOpNumThreads: Math.min(availableParallelism(), MAX_THREADS),
    logSeverityLevel: 3,
    // Sessions take turns, so none may hold on to memory or keep its threads spinning between runs.
    enableCpuMemArena: false,
    enableMemPattern: false,
    extra: { session: { force_spinning_stop: "1" } },
  });
  return async (inputs, fetches) => {
    const feeds: Record<string, OnnxRuntime.Tensor> = {};
    for (const name of session.inputNames) {
      const { data, dims } = inputs[name];
      feeds[name] = data instanceof Int32Array ? new runtime.Tensor(data, dims) : new runtime.Tensor(data, dims);
    }
    const results = await session.run(feeds, [...new Set(Object.values(fetches))]);
    return Object.fromEntries(Object.entries(fetches).map(([name, value]) => [name, results[value] as Tensor]));
  };
}
