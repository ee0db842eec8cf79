import type { Graph, Value } from "./graph.ts";
import { createSession, type Inputs, type Session, type Tensors } from "./runtime.ts";

export interface StageDefinition {
  graph: Graph;
  outputs: Record<string, Value>;
  /** The values whose gradients the backward pass returns, by name. */
  differentiate: Record<string, Value>;
}

export interface Traced {
  outputs: Tensors;
  /** From the gradient of each output to the gradient of each differentiated value. */
  backward(outputGradients: Tensors): Promise<Tensors>;
}

/** One piece of the model, runnable in both directions. Running a layer at a time keeps the peak memory low. */
export class Stage {
  private backwardSession?: Promise<Session>;

  private constructor(
    private readonly outputs: Record<string, Value>,
    private readonly saved: Record<string, Value>,
    private readonly gradients: Record<string, Value>,
    private readonly forwardSession: Session,
    private readonly encodeBackward: () => Uint8Array,
  ) {}

  static async compile({ graph, outputs, differentiate }: StageDefinition): Promise<Stage> {
    const all = graph.gradients(Object.entries(outputs).map(([name, value]) => [value, gradientInput(name)]));
    const gradients = Object.fromEntries(
      Object.entries(differentiate).map(([name, value]) => [name, all.get(value) as Value]),
    );
    const backward = graph.slice(Object.values(gradients), graph.saved);
    const saved = backward.inputs.filter((value) => graph.saved.has(value));
    const forward = graph.slice([...new Set([...Object.values(outputs), ...saved])]);
    const savedByName = Object.fromEntries(saved.map((value) => [value, value]));
    return new Stage(outputs, savedByName, gradients, await createSession(forward.encode()), backward.encode);
  }

  run(inputs: Inputs): Promise<Tensors> {
    return this.forwardSession(inputs, this.outputs);
  }

  /** Runs forward, and holds what the backward pass needs for as long as the result is kept. */
  async trace(inputs: Inputs): Promise<Traced> {
    const outputs = await this.forwardSession(inputs, { ...this.outputs, ...this.saved });
    const backward = async (outputGradients: Tensors) => {
      // Compiled on first use: it holds a second copy of the weights, which serving does not need.
      this.backwardSession ??= createSession(this.encodeBackward());
      const seeds = Object.entries(outputGradients).map(([name, tensor]) => [gradientInput(name), tensor]);
      return (await this.backwardSession)({ ...outputs, ...inputs, ...Object.fromEntries(seeds) }, this.gradients);
    };
    return { outputs, backward };
  }
}

function gradientInput(output: string): Value {
  return `${output}.gradient`;
}
