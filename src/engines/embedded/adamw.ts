import { join } from "node:path";
import { KeeprateError } from "../../core/errors.ts";
import type { StepSettings } from "../types.ts";
import { openSafetensors, readFloats, writeSafetensors } from "./safetensors.ts";

const STATE_FILE = "optimizer.safetensors";
/** Below the usual 0.999, because a checkpoint is a few dozen updates and the objective moves between them. */
const BETA_2 = 0.95;
const EPSILON = 1e-8;

export class AdamW {
  private readonly state: Record<"first" | "second" | "updates", Float32Array>;

  constructor(size: number) {
    this.state = { first: new Float32Array(size), second: new Float32Array(size), updates: new Float32Array(1) };
  }

  load(folder: string): void {
    for (const [name, tensor] of openSafetensors(join(folder, STATE_FILE))) {
      this.state[name as keyof AdamW["state"]].set(readFloats(tensor));
    }
  }

  write(folder: string): void {
    const tensors = Object.entries(this.state).map(([name, data]) => ({ name, shape: [data.length], data }));
    writeSafetensors(join(folder, STATE_FILE), tensors);
  }

  /** Updates `parameters` in place, and returns the gradient's norm before clipping. */
  update(parameters: Float32Array, gradient: Float32Array, settings: StepSettings): number {
    const { learningRate, momentum, weightDecay, maxGradientNorm } = settings;
    let squares = 0;
    for (let i = 0; i < gradient.length; i++) squares += gradient[i] * gradient[i];
    const norm = Math.sqrt(squares);
    if (!Number.isFinite(norm)) throw new KeeprateError("The gradient is not finite, so nothing was updated.");

    const { first, second } = this.state;
    const updates = ++this.state.updates[0];
    const clip = Math.min(1, maxGradientNorm / (norm + 1e-6));
    const stepSize = learningRate / (1 - momentum ** updates);
    const secondCorrection = 1 - BETA_2 ** updates;
    for (let i = 0; i < parameters.length; i++) {
      const clipped = gradient[i] * clip;
      first[i] = momentum * first[i] + (1 - momentum) * clipped;
      second[i] = BETA_2 * second[i] + (1 - BETA_2) * clipped * clipped;
      const move = (stepSize * first[i]) / (Math.sqrt(second[i] / secondCorrection) + EPSILON);
      parameters[i] = parameters[i] * (1 - learningRate * weightDecay) - move;
    }
    return norm;
  }
}
