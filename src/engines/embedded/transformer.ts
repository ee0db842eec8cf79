// The model, written once. Rows are tokens in any arrangement: the mask says which see which, so one graph
// serves prefill, batched decoding and training on a tree. LoRA matrices are inputs, so switching adapters is free.
import { KeeprateError } from "../../core/errors.ts";
import { type Architecture, type Projection, projectionShapes } from "./architecture.ts";
import { Graph, type Value } from "./graph.ts";
import * as ops from "./operators.ts";
import type { StoredTensor } from "./safetensors.ts";
import type { StageDefinition } from "./stage.ts";

type Weights = Map<string, StoredTensor>;

const EMBEDDINGS = "model.embed_tokens.weight";

export function defineEmbedding(model: Architecture, weights: Weights): StageDefinition {
  const graph = new Graph();
  const table = graph.constant(find(weights, EMBEDDINGS, [model.vocabulary, model.hidden]));
  const hidden = graph.toFloat(graph.op("Gather", [table, graph.indices("tokens")]));
  return { graph, outputs: { hidden }, differentiate: {} };
}

export function defineLayer(model: Architecture, weights: Weights, layer: number): StageDefinition {
  const { heads, kvHeads, headSize } = model;
  const graph = new Graph();
  const prefix = `model.layers.${layer}.`;
  const differentiate: Record<string, Value> = { hidden: "hidden" };
  const weight = (name: string, shape: number[]) => graph.toFloat(graph.constant(find(weights, prefix + name, shape)));

  function project(x: Value, name: Projection): Value {
    const shape = projectionShapes(model)[name];
    const [down, up] = [`${name}.lora_A`, `${name}.lora_B`];
    Object.assign(differentiate, { [down]: down, [up]: up });
    const bias = weights.has(`${prefix}${name}.bias`) ? weight(`${name}.bias`, [shape[0]]) : undefined;
    const narrow = graph.save(ops.multiply(graph, ops.linear(graph, x, down), "loraScale"));
    const frozen = ops.linear(graph, x, weight(`${name}.weight`, shape), bias);
    return graph.save(ops.linear(graph, narrow, up, frozen));
  }

  function normalise(x: Value, name: string, size: number): Value {
    return ops.rmsNorm(graph, x, weight(`${name}.weight`, [size]), model.normEpsilon);
  }

  /** Applies positions, and gives `[kvHeads, rows, width]`, with the heads that share a key side by side. */
  function positioned(projected: Value, count: number, norm: string): Value {
    const perHead = [-1, count, headSize];
    const batch = [1, -1, count * headSize];
    let x = ops.reshape(graph, projected, [-1, count * headSize], perHead);
    if (model.normalisesHeads) x = normalise(x, norm, headSize);
    x = ops.rotate(graph, ops.reshape(graph, x, perHead, batch), "cos", "sin", count);
    return ops.swapLeadingAxes(graph, ops.reshape(graph, x, batch, [-1, kvHeads, (count / kvHeads) * headSize]));
  }

  function withPast(fresh: Value, name: "keys" | "values"): Value {
    differentiate[name] = graph.op("Gather", [`${name}Pool`, graph.indices("past")]);
    return ops.appendRows(graph, differentiate[name], fresh);
  }

  const attentionInput = normalise("hidden", "input_layernorm", model.hidden);
  const queries = positioned(project(attentionInput, "self_attn.q_proj"), heads, "self_attn.q_norm");
  const keys = positioned(project(attentionInput, "self_attn.k_proj"), kvHeads, "self_attn.k_norm");
  const flatValues = project(attentionInput, "self_attn.v_proj");
  const values = ops.swapLeadingAxes(
    graph,
    ops.reshape(graph, flatValues, [-1, kvHeads * headSize], [-1, kvHeads, headSize]),
  );

  // Grouped-query attention: the heads that share a key become further rows of one product.
  const groupWidth = (heads / kvHeads) * headSize;
  const sideBySide = [kvHeads, -1, groupWidth];
  const stacked = [kvHeads, -1, headSize];
  const mixed = ops.attend(
    graph,
    ops.reshape(graph, queries, sideBySide, stacked),
    withPast(keys, "keys"),
    withPast(values, "values"),
    "mask",
    headSize ** -0.5,
  );
  const byRow = ops.swapLeadingAxes(graph, ops.reshape(graph, mixed, stacked, sideBySide));
  const merged = ops.reshape(graph, byRow, [-1, kvHeads, groupWidth], [-1, heads * headSize]);
  const attended = ops.add(graph, "hidden", project(merged, "self_attn.o_proj"));

  const mlpInput = normalise(attended, "post_attention_layernorm", model.hidden);
  const gate = ops.silu(graph, project(mlpInput, "mlp.gate_proj"));
  const gated = ops.multiply(graph, gate, project(mlpInput, "mlp.up_proj"));
  const hidden = ops.add(graph, attended, project(gated, "mlp.down_proj"));
  return { graph, outputs: { hidden, keys, values }, differentiate };
}

/** Log-probabilities over the vocabulary, for the chosen rows only. */
export function defineHead(model: Architecture, weights: Weights): StageDefinition {
  const graph = new Graph();
  const weight = (name: string, shape: number[]) => graph.toFloat(graph.constant(find(weights, name, shape)));
  const table = weight(model.tiedEmbeddings ? EMBEDDINGS : "lm_head.weight", [model.vocabulary, model.hidden]);
  const normalised = ops.rmsNorm(graph, "hidden", weight("model.norm.weight", [model.hidden]), model.normEpsilon);
  const logprobs = ops.logSoftmax(graph, ops.linear(graph, normalised, table));
  return { graph, outputs: { logprobs }, differentiate: { hidden: "hidden" } };
}

function find(weights: Weights, name: string, shape: number[]): StoredTensor {
  const tensor = weights.get(name);
  if (!tensor) throw new KeeprateError(`The model's weights lack ${name}.`);
  if (String(tensor.shape) !== String(shape)) {
    throw new KeeprateError(`${name} has shape [${tensor.shape}], but config.json implies [${shape}].`);
  }
  return tensor;
}
