import { range } from "../../core/lists.ts";
import type { Architecture } from "./architecture.ts";
import { zeros } from "./matrices.ts";
import type { Tensor, Tensors } from "./runtime.ts";
import type { TokenNode } from "./token-tree.ts";

const KINDS = ["keys", "values"] as const;

/**
 * Keys and values, or their gradients, in numbered slots. Tensors going in and out are `[kvHeads, tokens, headSize]`.
 * The system commits the memory only as slots are written.
 */
export class Pool {
  private readonly layers: Record<(typeof KINDS)[number], Tensor>[];

  constructor(
    private readonly model: Architecture,
    slots: number,
  ) {
    const dims = [slots * model.kvHeads, model.headSize];
    this.layers = range(model.layers).map(() => ({ keys: zeros(dims), values: zeros(dims) }));
  }

  /** A layer's whole storage, from which its graph gathers by `addresses`. */
  inputs(layer: number): Tensors {
    return { keysPool: this.layers[layer].keys, valuesPool: this.layers[layer].values };
  }

  addresses(nodes: TokenNode[]): Tensor<Int32Array> {
    const { kvHeads } = this.model;
    const data = Int32Array.from(range(kvHeads).flatMap((head) => nodes.map(({ slot }) => slot * kvHeads + head)));
    return { data, dims: [kvHeads, nodes.length] };
  }

  write(layer: number, addresses: Tensor<Int32Array>, tensors: Tensors): void {
    this.eachHead(layer, addresses, tensors, (stored, at, data, from, size) => {
      for (let i = 0; i < size; i++) stored[at + i] = data[from + i];
    });
  }

  add(layer: number, addresses: Tensor<Int32Array>, tensors: Tensors): void {
    this.eachHead(layer, addresses, tensors, (stored, at, data, from, size) => {
      for (let i = 0; i < size; i++) stored[at + i] += data[from + i];
    });
  }

  /** Reads slots and leaves zeros in them. */
  take(layer: number, addresses: Tensor<Int32Array>): Tensors {
    const dims = [...addresses.dims, this.model.headSize];
    const tensors = { keys: zeros(dims), values: zeros(dims) };
    this.eachHead(layer, addresses, tensors, (stored, at, data, to, size) => {
      data.set(stored.subarray(at, at + size), to);
      stored.fill(0, at, at + size);
    });
    return tensors;
  }

  private eachHead(
    layer: number,
    addresses: Tensor<Int32Array>,
    tensors: Tensors,
    visit: (stored: Float32Array, storedOffset: number, data: Float32Array, offset: number, size: number) => void,
  ): void {
    const size = this.model.headSize;
    for (const kind of KINDS) {
      const [stored, data] = [this.layers[layer][kind].data, tensors[kind].data];
      for (let i = 0; i < addresses.data.length; i++) visit(stored, addresses.data[i] * size, data, i * size, size);
    }
  }
}
