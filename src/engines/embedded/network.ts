import { range } from "../../core/lists.ts";
import type { Adapter } from "./adapter.ts";
import { type Architecture, readArchitecture } from "./architecture.ts";
import type { Pool } from "./pool.ts";
import { rotaryFrequencies, rotaryInputs } from "./rotary.ts";
import type { Tensor } from "./runtime.ts";
import { openWeights } from "./safetensors.ts";
import { Stage, type Traced } from "./stage.ts";
import { type TokenNode, visibility } from "./token-tree.ts";
import { defineEmbedding, defineHead, defineLayer } from "./transformer.ts";

/** What a chunk is run with. The pool must already hold every ancestor that is not in the chunk. */
export interface Context {
  adapter: Adapter;
  pool: Pool;
  /** Awaited before each layer, so that other work can go first. */
  pause?(): Promise<void>;
}

/** Where a backward pass adds its results. */
export interface Gradients {
  adapter: Adapter;
  /** Must already hold what every later chunk owes to this one. */
  pool: Pool;
}

export type ChunkBackward = (hiddenGradient: Tensor, into: Gradients) => Promise<void>;

/** The compiled model. It runs one chunk of a token tree at a time. */
export class Network {
  private readonly frequencies: number[];

  private constructor(
    readonly model: Architecture,
    private readonly embedding: Stage,
    private readonly layers: Stage[],
    readonly head: Stage,
  ) {
    this.frequencies = rotaryFrequencies(model);
  }

  static async load(folder: string): Promise<Network> {
    const model = readArchitecture(folder);
    const weights = openWeights(folder);
    const definitions = range(model.layers).map((layer) => defineLayer(model, weights, layer));
    const head = await Stage.compile(defineHead(model, weights));
    const embedding = await Stage.compile(defineEmbedding(model, weights));
    const layers: Stage[] = [];
    for (const definition of definitions) layers.push(await Stage.compile(definition));
    return new Network(model, embedding, layers, head);
  }

  /** Writes the rows' keys and values to the pool, and returns their last hidden states. `backward` needs `trace`. */
  async forward(
    rows: TokenNode[],
    context: Context,
    trace = false,
  ): Promise<{ hidden: Tensor; backward: ChunkBackward }> {
    const { adapter, pool, pause } = context;
    const { past, columns } = visibility(rows);
    const own = pool.addresses(rows);
    const positions = rows.map((row) => row.position);
    const shared = {
      ...rotaryInputs(this.frequencies, positions),
      past: pool.addresses(past),
      mask: this.mask(columns, past.length + rows.length),
    };

    const tokens = { data: Int32Array.from(rows, (row) => row.token), dims: [rows.length] };
    let { hidden } = await this.embedding.run({ tokens });
    const traces: Traced[] = [];
    for (const [layer, stage] of this.layers.entries()) {
      await pause?.();
      const inputs = { hidden, ...shared, ...adapter.inputs(layer), ...pool.inputs(layer) };
      if (trace) traces.push(await stage.trace(inputs));
      const outputs = trace ? traces[layer].outputs : await stage.run(inputs);
      pool.write(layer, own, outputs);
      hidden = outputs.hidden;
    }

    const backward: ChunkBackward = async (hiddenGradient, into) => {
      let gradient = hiddenGradient;
      for (let traced = traces.pop(); traced; traced = traces.pop()) {
        await pause?.();
        const layer = traces.length;
        const gradients = await traced.backward({ hidden: gradient, ...into.pool.take(layer, own) });
        into.pool.add(layer, shared.past, gradients);
        into.adapter.add(layer, gradients);
        gradient = gradients.hidden;
      }
    };
    return { hidden, backward };
  }

  /** One line for each row and each head of a group: zero where it may look, −∞ elsewhere. */
  private mask(columns: number[][], width: number): Tensor {
    const group = this.model.heads / this.model.kvHeads;
    const data = new Float32Array(columns.length * group * width).fill(-Infinity);
    for (let line = 0; line < columns.length * group; line++) {
      for (const column of columns[Math.floor(line / group)]) data[line * width + column] = 0;
    }
    return { data, dims: [columns.length * group, width] };
  }
}
