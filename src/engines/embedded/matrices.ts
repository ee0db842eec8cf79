import type { Tensor } from "./runtime.ts";

export function zeros(dims: readonly number[]): Tensor {
  return { data: new Float32Array(dims.reduce((product, size) => product * size, 1)), dims };
}

/** A view, not a copy. */
export function rowOf({ data, dims }: Tensor, row: number): Float32Array {
  return data.subarray(row * dims[1], (row + 1) * dims[1]);
}

export function selectRows(matrix: Tensor, rows: number[]): Tensor {
  const selected = zeros([rows.length, matrix.dims[1]]);
  for (const [index, row] of rows.entries()) rowOf(selected, index).set(rowOf(matrix, row));
  return selected;
}
