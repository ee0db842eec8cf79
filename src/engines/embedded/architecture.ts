import { join } from "node:path";
import { z } from "zod";
import { KeeprateError } from "../../core/errors.ts";
import { readJson } from "../../core/files.ts";

const size = z.int().positive();

const ropeSchema = z.object({
  rope_theta: z.number().optional(),
  rope_type: z.string().optional(),
  type: z.string().optional(),
  factor: z.number().default(1),
  low_freq_factor: z.number().default(1),
  high_freq_factor: z.number().default(4),
  original_max_position_embeddings: z.number().default(8192),
});

const configSchema = z.object({
  hidden_size: size,
  intermediate_size: size,
  num_hidden_layers: size,
  num_attention_heads: size,
  num_key_value_heads: size.nullish(),
  head_dim: size.nullish(),
  vocab_size: size,
  max_position_embeddings: size,
  rms_norm_eps: z.number().default(1e-6),
  hidden_act: z.string().default("silu"),
  tie_word_embeddings: z.boolean().default(false),
  use_sliding_window: z.boolean().default(false),
  quantization_config: z.unknown().optional(),
  // Transformers 4 writes the first two of these, and Transformers 5 the third.
  rope_theta: z.number().default(10_000),
  rope_scaling: ropeSchema.nullish(),
  rope_parameters: ropeSchema.nullish(),
});

export interface Architecture {
  layers: number;
  hidden: number;
  intermediate: number;
  heads: number;
  kvHeads: number;
  headSize: number;
  vocabulary: number;
  maxPositions: number;
  normEpsilon: number;
  /** Qwen3 normalises each head's queries and keys. */
  normalisesHeads: boolean;
  tiedEmbeddings: boolean;
  ropeTheta: number;
  llama3Scaling: z.infer<typeof ropeSchema> | null;
}

/** Reads a model's `config.json`, and refuses what the engine cannot run exactly. */
export function readArchitecture(folder: string): Architecture {
  const json = readJson<{ model_type?: string }>(join(folder, "config.json"));
  if (!["llama", "qwen2", "qwen3"].includes(json.model_type ?? "")) {
    throw unsupported(`its model_type is "${json.model_type}", and only llama, qwen2 and qwen3 are supported`);
  }
  const { data: config, error } = configSchema.safeParse(json);
  if (error) throw unsupported(`its config.json is not valid:\n${z.prettifyError(error)}`);

  const rope = config.rope_scaling ?? config.rope_parameters ?? null;
  const ropeType = rope?.rope_type ?? rope?.type ?? "default";
  if (ropeType !== "default" && ropeType !== "llama3") throw unsupported(`it uses "${ropeType}" rope scaling`);
  if (config.hidden_act !== "silu") throw unsupported(`its activation is "${config.hidden_act}"`);
  if (config.use_sliding_window) throw unsupported("it uses sliding-window attention");
  if (config.quantization_config) throw unsupported("its weights are quantised");

  return {
    layers: config.num_hidden_layers,
    hidden: config.hidden_size,
    intermediate: config.intermediate_size,
    heads: config.num_attention_heads,
    kvHeads: config.num_key_value_heads ?? config.num_attention_heads,
    headSize: config.head_dim ?? config.hidden_size / config.num_attention_heads,
    vocabulary: config.vocab_size,
    maxPositions: config.max_position_embeddings,
    normEpsilon: config.rms_norm_eps,
    normalisesHeads: json.model_type === "qwen3",
    tiedEmbeddings: config.tie_word_embeddings,
    ropeTheta: rope?.rope_theta ?? config.rope_theta,
    llama3Scaling: ropeType === "llama3" ? rope : null,
  };
}

function unsupported(reason: string): KeeprateError {
  return new KeeprateError(`The embedded engine cannot run this model: ${reason}.`);
}

/** The seven linear maps of a layer, by their names in the weights, each as `[outputs, inputs]`. */
export function projectionShapes({ hidden, intermediate, heads, kvHeads, headSize }: Architecture) {
  return {
    "self_attn.q_proj": [heads * headSize, hidden],
    "self_attn.k_proj": [kvHeads * headSize, hidden],
    "self_attn.v_proj": [kvHeads * headSize, hidden],
    "self_attn.o_proj": [hidden, heads * headSize],
    "mlp.gate_proj": [intermediate, hidden],
    "mlp.up_proj": [intermediate, hidden],
    "mlp.down_proj": [hidden, intermediate],
  };
}

export type Projection = keyof ReturnType<typeof projectionShapes>;
