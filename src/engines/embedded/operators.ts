// The differentiable operators of a transformer, each beside its gradient. The model's own weights are frozen,
// so they get none.
import type { Graph, Value } from "./graph.ts";

export function add(graph: Graph, a: Value, b: Value): Value {
  return graph.differentiable(graph.op("Add", [a, b]), [
    [a, (gradient) => gradient],
    [b, (gradient) => gradient],
  ]);
}

/** Elementwise. The gradient is right for an operand that is not broadcast. */
export function multiply(graph: Graph, a: Value, b: Value): Value {
  return graph.differentiable(graph.op("Mul", [a, b]), [
    [a, (gradient) => graph.op("Mul", [gradient, b])],
    [b, (gradient) => graph.op("Mul", [gradient, a])],
  ]);
}

/** `x · weightᵀ + addend`. */
export function linear(graph: Graph, x: Value, weight: Value, addend?: Value): Value {
  const product = graph.op("Gemm", addend ? [x, weight, addend] : [x, weight], { transB: 1 });
  if (addend) graph.differentiable(product, [[addend, (gradient) => gradient]]);
  return graph.differentiable(product, [
    [x, (gradient) => graph.op("Gemm", [gradient, weight])],
    [weight, (gradient) => graph.op("Gemm", [gradient, x], { transA: 1 })],
  ]);
}

export function silu(graph: Graph, x: Value): Value {
  const y = graph.op("com.microsoft.QuickGelu", [x], { alpha: 1 });
  const pullback = (gradient: Value) => {
    const sigmoid = graph.op("Sigmoid", [x]);
    const slope = graph.op("Add", [y, graph.op("Mul", [sigmoid, graph.op("Sub", [graph.scalar(1), y])])]);
    return graph.op("Mul", [gradient, slope]);
  };
  return graph.differentiable(y, [[x, pullback]]);
}

export function rmsNorm(graph: Graph, x: Value, weight: Value, epsilon: number): Value {
  const meanOfProduct = (a: Value, b: Value) => reduceRows(graph, "ReduceMean", graph.op("Mul", [a, b]));
  const pullback = (gradient: Value) => {
    const weighted = graph.op("Mul", [gradient, weight]);
    const meanSquare = graph.op("Add", [meanOfProduct(x, x), graph.scalar(epsilon)]);
    const radial = graph.op("Mul", [x, graph.op("Div", [meanOfProduct(weighted, x), meanSquare])]);
    return graph.op("Div", [graph.op("Sub", [weighted, radial]), graph.op("Sqrt", [meanSquare])]);
  };
  return graph.differentiable(graph.op("RMSNormalization", [x, weight], { epsilon }), [[x, pullback]]);
}

export function logSoftmax(graph: Graph, x: Value): Value {
  const y = graph.save(graph.op("LogSoftmax", [x]));
  const pullback = (gradient: Value) => {
    const expected = graph.op("Mul", [graph.op("Exp", [y]), reduceRows(graph, "ReduceSum", gradient)]);
    return graph.op("Sub", [gradient, expected]);
  };
  return graph.differentiable(y, [[x, pullback]]);
}

/** Both shapes are stated, with −1 for the number of rows, so that the backward pass need not compute `x`. */
export function reshape(graph: Graph, x: Value, from: number[], to: number[]): Value {
  const withShape = (value: Value, shape: number[]) => graph.op("Reshape", [value, graph.integers(shape)]);
  return graph.differentiable(withShape(x, to), [[x, (gradient) => withShape(gradient, from)]]);
}

export function swapLeadingAxes(graph: Graph, x: Value): Value {
  const swap = (value: Value) => graph.op("Transpose", [value], { perm: [1, 0, 2] });
  return graph.differentiable(swap(x), [[x, swap]]);
}

/** Rotary position embedding of `[1, rows, heads × headSize]`. Its gradient is the opposite rotation. */
export function rotate(graph: Graph, x: Value, cos: Value, sin: Value, heads: number): Value {
  const turn = (value: Value, sine: Value) => graph.op("RotaryEmbedding", [value, cos, sine], { num_heads: heads });
  return graph.differentiable(turn(x, sin), [[x, (gradient) => turn(gradient, graph.op("Neg", [sin]))]]);
}

/** Joins two `[heads, rows, headSize]` tensors along their rows. */
export function appendRows(graph: Graph, past: Value, fresh: Value): Value {
  const pastRows = graph.op("Shape", [past], { start: 1, end: 2 });
  const rows = (gradient: Value, start: Value, end: Value) =>
    graph.op("Slice", [gradient, start, end, graph.integers([1])]);
  return graph.differentiable(graph.op("Concat", [past, fresh], { axis: 1 }), [
    [past, (gradient) => rows(gradient, graph.integers([0]), pastRows)],
    [fresh, (gradient) => rows(gradient, pastRows, graph.integers([Number.MAX_SAFE_INTEGER]))],
  ]);
}

/** `softmax(scale · queries · keysᵀ + mask) · values`, for each head. */
export function attend(graph: Graph, queries: Value, keys: Value, values: Value, mask: Value, scale: number): Value {
  const product = (a: Value, b: Value, attributes = {}) => graph.op("com.microsoft.FusedMatMul", [a, b], attributes);
  const scores = product(queries, keys, { transB: 1, alpha: scale });
  const shares = graph.op("Softmax", [graph.op("Add", [scores, mask])]);
  const mixed = graph.save(product(shares, values));

  graph.differentiable(scores, [
    [queries, (gradient) => product(gradient, keys, { alpha: scale })],
    [keys, (gradient) => product(gradient, queries, { transA: 1, alpha: scale })],
  ]);
  // As in FlashAttention, the softmax's row term comes from the small output and not from the large scores.
  const throughSoftmax = (gradient: Value) => {
    const rowTerm = reduceRows(graph, "ReduceSum", graph.op("Mul", [gradient, mixed]));
    return graph.op("Mul", [shares, graph.op("Sub", [product(gradient, values, { transB: 1 }), rowTerm])]);
  };
  return graph.differentiable(mixed, [
    [scores, throughSoftmax],
    [values, (gradient) => product(shares, gradient, { transA: 1 })],
  ]);
}

function reduceRows(graph: Graph, reduction: "ReduceSum" | "ReduceMean", x: Value): Value {
  return graph.op(reduction, [x, graph.integers([-1])]);
}
