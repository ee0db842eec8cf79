import { range } from "../../core/lists.ts";
import type { Architecture } from "./architecture.ts";
import type { Tensor } from "./runtime.ts";

const { fround } = Math;

/** Rounded to float32 wherever Transformers rounds: at a late position, a last digit moves the angle visibly. */
export function rotaryFrequencies({ headSize, ropeTheta, llama3Scaling }: Architecture): number[] {
  const frequencies = range(headSize / 2).map((pair) => fround(1 / fround(ropeTheta ** fround((2 * pair) / headSize))));
  if (!llama3Scaling) return frequencies;

  // Llama 3 slows long wavelengths by `factor`, leaves short ones alone, and blends those between.
  const { factor, low_freq_factor: low, high_freq_factor: high, original_max_position_embeddings } = llama3Scaling;
  return frequencies.map((frequency) => {
    const turns = (original_max_position_embeddings * frequency) / (2 * Math.PI);
    const unscaledShare = Math.min(1, Math.max(0, (turns - low) / (high - low)));
    return fround(((1 - unscaledShare) * frequency) / factor + unscaledShare * frequency);
  });
}

export function rotaryInputs(frequencies: number[], positions: number[]): { cos: Tensor; sin: Tensor } {
  const angles = Float32Array.from(positions.flatMap((position) => frequencies.map((each) => position * each)));
  const dims = [1, positions.length, frequencies.length];
  return { cos: { data: angles.map(Math.cos), dims }, sin: { data: angles.map(Math.sin), dims } };
}
