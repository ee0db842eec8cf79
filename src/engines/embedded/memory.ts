import { totalmem } from "node:os";
import { KeeprateError } from "../../core/errors.ts";
import { sum } from "../../core/lists.ts";
import { type Architecture, projectionShapes } from "./architecture.ts";

const GB = 2 ** 30;
/** The process itself, adapters, and the activations of the chunks in flight. */
const WORKING_BYTES = 2 * GB;
/** What a training walk may hold in keys, values, their gradients and saved activations, if the first three allow. */
const WALK_BYTES = 1.25 * GB;
const SHORTEST_USEFUL_CONTEXT = 2048;

export interface MemoryPlan {
  contextLength: number;
  /** How many tokens the sampler's prefix cache holds. */
  cacheTokens: number;
}

function availableBytes(): number {
  return Math.min(totalmem(), process.constrainedMemory() || Infinity);
}

/** Sizes the context to the machine, or refuses a model that does not fit. */
export function planMemory(model: Architecture, bytes = availableBytes()): MemoryPlan {
  const layerParameters = sum(Object.values(projectionShapes(model)).map(([outputs, inputs]) => outputs * inputs));
  const embeddingParameters = model.vocabulary * model.hidden;
  // Matrices are held in float32, packed once for each direction. The embedding table is held once more.
  const weightBytes = 8 * (model.layers * layerParameters + embeddingParameters) + 4 * embeddingParameters;
  // Keys and values: two contexts' worth for the sampler, one for the trainer and one for their gradients.
  const bytesPerToken = 4 * cacheBytesPerToken(model);

  const fitting = Math.floor((bytes - weightBytes - WORKING_BYTES) / bytesPerToken);
  const shortest = Math.min(SHORTEST_USEFUL_CONTEXT, model.maxPositions);
  if (fitting < shortest) {
    const needed = weightBytes + WORKING_BYTES + shortest * bytesPerToken;
    throw new KeeprateError(
      `This model needs ${(needed / GB).toFixed(1)} GB of memory to serve and train, and this machine has ` +
        `${(bytes / GB).toFixed(1)} GB. Choose a smaller model, or serve this one elsewhere and use --upstream.`,
    );
  }
  const contextLength = Math.min(fitting, model.maxPositions);
  return { contextLength, cacheTokens: 2 * contextLength };
}

/** How many tokens' activations a walk with pools of this size may keep, to save computing them again. */
export function tracedTokens(model: Architecture, slots: number): number {
  // A layer saves the output of each projection, and of its attention.
  const floats = sum(Object.values(projectionShapes(model)).map(([outputs]) => outputs)) + model.heads * model.headSize;
  return Math.max(0, WALK_BYTES - 2 * slots * cacheBytesPerToken(model)) / (4 * floats * model.layers);
}

function cacheBytesPerToken({ layers, kvHeads, headSize }: Architecture): number {
  return 2 * 4 * layers * kvHeads * headSize;
}
