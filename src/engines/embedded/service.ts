import { existsSync, mkdirSync, renameSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { LRUCache } from "lru-cache";
import { KeeprateError } from "../../core/errors.ts";
import type { CheckpointId, SampledToken, SampleRequest, Sequence, StepSettings } from "../types.ts";
import { AdamW } from "./adamw.ts";
import { Adapter } from "./adapter.ts";
import { Batcher } from "./batcher.ts";
import { Network } from "./network.ts";
import { gradientOfTree, type Scored, scoreTree } from "./tree-walk.ts";

const LOADED_ADAPTERS = 8;
/** While requests are waiting, training rests this many times as long as it has just worked. */
const SERVING_PRIORITY = 4;

export interface EngineSetup {
  /** The model's name, as adapters record it. */
  name: string;
  folder: string;
  checkpointsFolder: string;
  cacheTokens: number;
}

/** What the engine's process asks of the server's. `id` says which request it is about. */
export interface EngineCallbacks {
  token(id: number, token: SampledToken): void;
  weigh(id: number, batch: number, scored: Scored[]): Promise<number[]>;
  batchDone(id: number, done: number): void;
}

export interface StepPlan {
  from: CheckpointId;
  to: string;
  batches: Sequence[][];
  settings: StepSettings;
}

export type EngineService = Awaited<ReturnType<typeof createService>>;

/** Everything that the engine's process does. Sampling and training share its threads, and sampling goes first. */
export async function createService(setup: EngineSetup, server: EngineCallbacks) {
  const network = await Network.load(setup.folder);
  const { model } = network;
  const batcher = new Batcher(network, setup.cacheTokens);
  const cancellers = new Map<number, AbortController>();
  const folderOf = (checkpoint: string) => join(setup.checkpointsFolder, checkpoint);
  const noAdapter = new Adapter(model, 1);
  const adapters = new LRUCache<string, Adapter>({
    max: LOADED_ADAPTERS,
    memoMethod: (checkpoint) => Adapter.read(model, folderOf(checkpoint)),
  });
  const adapterOf = (checkpoint: CheckpointId) => (checkpoint ? adapters.memo(checkpoint) : noAdapter);

  function yieldingToServing() {
    let resumedAt = performance.now();
    const pause = async () => {
      const rest = SERVING_PRIORITY * (performance.now() - resumedAt);
      if (batcher.busy) await Promise.race([batcher.busy, sleep(rest)]);
      resumedAt = performance.now();
    };
    return { pause };
  }

  function writeCheckpoint(checkpoint: string, adapter: Adapter, optimiser: AdamW): void {
    const draft = `${folderOf(checkpoint)}.partial`;
    mkdirSync(draft, { recursive: true, mode: 0o700 });
    adapter.write(draft, setup.name);
    optimiser.write(draft);
    renameSync(draft, folderOf(checkpoint));
  }

  return {
    async sample(id: number, request: SampleRequest): Promise<void> {
      const canceller = new AbortController();
      const adapter = adapterOf(request.checkpoint);
      cancellers.set(id, canceller);
      const emit = (token: SampledToken) => server.token(id, token);
      await batcher.sample(request, adapter, emit, canceller.signal).finally(() => cancellers.delete(id));
    },

    cancel(id: number): void {
      cancellers.get(id)?.abort();
    },

    score(checkpoint: CheckpointId, sequences: Sequence[]): Promise<number[][]> {
      return scoreTree(network, adapterOf(checkpoint), sequences, yieldingToServing());
    },

    async step(id: number, { from, to, batches, settings }: StepPlan): Promise<number[]> {
      if (existsSync(folderOf(to))) throw new KeeprateError(`Checkpoint ${to} already exists.`);
      // Read afresh, because the loaded copy may be serving.
      const adapter = from ? Adapter.read(model, folderOf(from)) : Adapter.initial(model, settings.rank);
      const optimiser = new AdamW(adapter.parameters.length);
      if (from) optimiser.load(folderOf(from));

      const norms: number[] = [];
      for (const [index, batch] of batches.entries()) {
        const weigh = (scored: Scored[]) => server.weigh(id, index, scored);
        const gradient = await gradientOfTree(network, adapter, batch, weigh, yieldingToServing());
        norms.push(optimiser.update(adapter.parameters, gradient.parameters, settings));
        server.batchDone(id, norms.length);
      }
      writeCheckpoint(to, adapter, optimiser);
      return norms;
    },
  };
}
