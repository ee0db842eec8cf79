// The engine's peak memory over one training step on one 8,192-token sequence, with every token a target. Linux only.
import { readText } from "../src/core/files.ts";
import { newId } from "../src/core/hash.ts";
import { range } from "../src/core/lists.ts";
import { seededRandom } from "../src/core/random.ts";
import { EmbeddedEngine } from "../src/engines/embedded/engine.ts";
import { installModel } from "../src/engines/embedded/install.ts";
import type { Experiment } from "./experiment.ts";

const TOKENS = 8192;

export const memory: Experiment = async ({ seed, folder }) => {
  const model = await installModel("HuggingFaceTB/SmolLM2-135M-Instruct");
  const engine = await EmbeddedEngine.start({ ...model, checkpointsFolder: folder });
  const random = seededRandom(seed);
  const tokens = range(TOKENS).map(() => Math.floor(40_000 * random()));
  const startedAt = performance.now();
  await engine.step({
    from: null,
    to: newId("checkpoint"),
    batches: [[{ tokens, targets: range(TOKENS).slice(1), weigh: () => 1 / TOKENS }]],
    settings: { learningRate: 1e-4, momentum: 0, weightDecay: 0, maxGradientNorm: 1, rank: 16 },
  });
  const seconds = (performance.now() - startedAt) / 1000;
  const peakKibibytes = Number(readText(`/proc/${engine.pid}/status`).match(/VmHWM:\s*(\d+)/)?.[1]);
  await engine.close();
  return { figures: { peakGb: (peakKibibytes * 1024) / 1e9, seconds } };
};
