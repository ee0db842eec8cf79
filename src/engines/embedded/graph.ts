// An ONNX graph builder with reverse-mode differentiation. ONNX Runtime cannot train from Node, and need not:
// a backward pass is ordinary operators, which each differentiable operator adds when asked.
import onnxProto, { type onnx } from "onnx-proto";
import { KeeprateError } from "../../core/errors.ts";
import type { StoredTensor } from "./safetensors.ts";

const { AttributeProto, ModelProto, TensorProto } = onnxProto.onnx;
const { FLOAT, FLOAT16, BFLOAT16, INT32, INT64 } = TensorProto.DataType;
const STORED_TYPES: Record<string, number> = { F32: FLOAT, F16: FLOAT16, BF16: BFLOAT16, I64: INT64 };
const FLOAT_ATTRIBUTES = new Set(["alpha", "epsilon"]);

/** The name of a tensor in the graph. */
export type Value = string;
type Attributes = Record<string, number | number[]>;
/** For each input of an operator, how to get its gradient from that of the output. */
type Pullbacks = [input: Value, pullback: (gradient: Value) => Value][];

export class Graph {
  private readonly nodes = new Map<Value, onnx.INodeProto>();
  private readonly constants = new Map<Value, StoredTensor>();
  private readonly indexInputs = new Set<Value>();
  private readonly tape: { output: Value; pullbacks: Pullbacks }[] = [];
  /** Values that the forward pass hands to the backward pass. All others are computed again there. */
  readonly saved = new Set<Value>();

  /** An input of 32-bit integers. Any other name that the graph does not define is an input of floats. */
  indices(name: string): Value {
    this.indexInputs.add(name);
    return name;
  }

  constant(tensor: StoredTensor): Value {
    if (!STORED_TYPES[tensor.dtype]) throw new KeeprateError(`Weights of type ${tensor.dtype} are not supported.`);
    const name = `constant${this.constants.size}`;
    this.constants.set(name, tensor);
    return name;
  }

  integers(values: number[]): Value {
    const read = () => Buffer.from(BigInt64Array.from(values, BigInt).buffer);
    return this.constant({ dtype: "I64", shape: [values.length], read });
  }

  scalar(value: number): Value {
    return this.constant({ dtype: "F32", shape: [], read: () => Buffer.from(Float32Array.of(value).buffer) });
  }

  toFloat(value: Value): Value {
    return this.op("Cast", [value], { to: FLOAT });
  }

  /** Adds an operator. A name such as `com.microsoft.QuickGelu` includes its domain. */
  op(name: string, input: Value[], attributes: Attributes = {}): Value {
    const parts = name.split(".");
    const output = `${parts.at(-1)}${this.nodes.size}`;
    this.nodes.set(output, {
      name: output,
      opType: parts.at(-1),
      domain: parts.slice(0, -1).join("."),
      input,
      output: [output],
      attribute: Object.entries(attributes).map(([key, value]) => toAttribute(key, value)),
    });
    return output;
  }

  save(value: Value): Value {
    this.saved.add(value);
    return value;
  }

  differentiable(output: Value, pullbacks: Pullbacks): Value {
    this.tape.push({ output, pullbacks });
    return output;
  }

  /** Adds the backward pass. Given the gradients of some values, returns those of everything before them. */
  gradients(seeds: [value: Value, gradient: Value][]): Map<Value, Value> {
    const gradients = new Map(seeds);
    for (const { output, pullbacks } of this.tape.toReversed()) {
      const gradient = gradients.get(output);
      if (!gradient) continue;
      for (const [input, pullback] of pullbacks) {
        const earlier = gradients.get(input);
        gradients.set(input, earlier ? this.op("Add", [earlier, pullback(gradient)]) : pullback(gradient));
      }
    }
    return gradients;
  }

  /** The part of the graph that computes `outputs`, taking the values in `given` as inputs. */
  slice(outputs: Value[], given: ReadonlySet<Value> = new Set()): { inputs: Value[]; encode(): Uint8Array } {
    const needed = new Set(outputs);
    const computed = (value: Value) => this.nodes.has(value) && !given.has(value);
    for (const value of needed) {
      if (computed(value)) for (const input of this.nodes.get(value)?.input ?? []) needed.add(input);
    }
    const inputs = [...needed].filter((value) => !computed(value) && !this.constants.has(value));
    const describe = (name: Value) => ({
      name,
      type: { tensorType: { elemType: this.indexInputs.has(name) ? INT32 : FLOAT } },
    });
    const encode = () =>
      ModelProto.encode({
        irVersion: 10,
        opsetImport: [{ version: 23 }, { domain: "com.microsoft", version: 1 }],
        graph: {
          name: "keeprate",
          input: inputs.map(describe),
          output: outputs.map(describe),
          node: [...this.nodes].filter(([value]) => needed.has(value) && computed(value)).map(([, node]) => node),
          initializer: [...this.constants]
            .filter(([name]) => needed.has(name))
            .map(([name, { dtype, shape, read }]) => ({
              name,
              dataType: STORED_TYPES[dtype],
              dims: shape,
              rawData: read(),
            })),
        },
      }).finish();
    return { inputs, encode };
  }
}

function toAttribute(name: string, value: number | number[]): onnx.IAttributeProto {
  const types = AttributeProto.AttributeType;
  if (Array.isArray(value)) return { name, type: types.INTS, ints: value };
  return FLOAT_ATTRIBUTES.has(name) ? { name, type: types.FLOAT, f: value } : { name, type: types.INT, i: value };
}
