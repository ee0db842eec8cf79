import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { KeeprateError } from "../../core/errors.ts";
import { readJson } from "../../core/files.ts";
import { range, sum } from "../../core/lists.ts";
import { seededRandom } from "../../core/random.ts";
import { type Architecture, projectionShapes } from "./architecture.ts";
import type { Tensors } from "./runtime.ts";
import { openSafetensors, readFloats, writeSafetensors } from "./safetensors.ts";

const CONFIG_FILE = "adapter_config.json";
const WEIGHTS_FILE = "adapter_model.safetensors";

/** LoRA matrices for all seven projections of every layer, or their gradients. On disk, a PEFT folder. */
export class Adapter {
  /** Every matrix is a view of this, so the optimiser sees one vector. */
  readonly parameters: Float32Array;
  readonly layers: Tensors[];

  /** All zeros, which leaves the model as it is. */
  constructor(
    private readonly model: Architecture,
    readonly rank: number,
    readonly alpha = 2 * rank,
  ) {
    const shapes = Object.entries(projectionShapes(model)).flatMap(([name, [outputs, inputs]]) => [
      { name: `${name}.lora_A`, dims: [rank, inputs] },
      { name: `${name}.lora_B`, dims: [outputs, rank] },
    ]);
    this.parameters = new Float32Array(model.layers * sum(shapes.map(({ dims }) => dims[0] * dims[1])));
    let end = 0;
    const view = (dims: number[]) => {
      const start = end;
      end += dims[0] * dims[1];
      return { data: this.parameters.subarray(start, end), dims };
    };
    this.layers = range(model.layers).map(() => Object.fromEntries(shapes.map(({ name, dims }) => [name, view(dims)])));
  }

  /** Starts as PEFT does: A uniform within ±1/√inputs, and B zero. */
  static initial(model: Architecture, rank: number): Adapter {
    const adapter = new Adapter(model, rank);
    const random = seededRandom("adapter");
    for (const { name, shape, data } of adapter.named()) {
      if (!name.endsWith("lora_A.weight")) continue;
      for (let i = 0; i < data.length; i++) data[i] = (2 * random() - 1) / Math.sqrt(shape[1]);
    }
    return adapter;
  }

  static read(model: Architecture, folder: string): Adapter {
    const config = readJson<{ r: number; lora_alpha: number }>(join(folder, CONFIG_FILE));
    const adapter = new Adapter(model, config.r, config.lora_alpha);
    const stored = openSafetensors(join(folder, WEIGHTS_FILE));
    for (const { name, shape, data } of adapter.named()) {
      const tensor = stored.get(name);
      if (tensor?.dtype !== "F32" || String(tensor.shape) !== String(shape)) {
        throw new KeeprateError(`The adapter in ${folder} does not fit this model: it needs ${name}, F32 [${shape}].`);
      }
      data.set(readFloats(tensor));
    }
    return adapter;
  }

  write(folder: string, baseModel: string): void {
    const config = {
      peft_type: "LORA",
      task_type: "CAUSAL_LM",
      base_model_name_or_path: baseModel,
      r: this.rank,
      lora_alpha: this.alpha,
      lora_dropout: 0,
      bias: "none",
      target_modules: Object.keys(projectionShapes(this.model)).map((name) => name.split(".")[1]),
    };
    writeFileSync(join(folder, CONFIG_FILE), JSON.stringify(config, null, 2), { flush: true });
    writeSafetensors(join(folder, WEIGHTS_FILE), this.named());
  }

  inputs(layer: number): Tensors {
    return { ...this.layers[layer], loraScale: { data: Float32Array.of(this.alpha / this.rank), dims: [] } };
  }

  add(layer: number, tensors: Tensors): void {
    for (const [name, { data }] of Object.entries(this.layers[layer])) {
      const addend = tensors[name].data;
      for (let i = 0; i < data.length; i++) data[i] += addend[i];
    }
  }

  private named(): { name: string; shape: number[]; data: Float32Array }[] {
    return this.layers.flatMap((matrices, layer) =>
      Object.entries(matrices).map(([name, { data, dims }]) => ({
        name: `base_model.model.model.layers.${layer}.${name}.weight`,
        shape: [...dims],
        data,
      })),
    );
  }
}
