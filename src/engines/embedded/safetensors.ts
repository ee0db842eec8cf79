import { closeSync, existsSync, openSync, readSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { KeeprateError } from "../../core/errors.ts";
import { readJson } from "../../core/files.ts";

export const SINGLE_FILE = "model.safetensors";
export const SHARD_INDEX = "model.safetensors.index.json";

/** A tensor whose bytes stay on disk until they are asked for. */
export interface StoredTensor {
  dtype: string;
  shape: number[];
  read(): Buffer;
}

type Header = Record<string, { dtype: string; shape: number[]; data_offsets: [number, number] }>;

export function weightFiles(folder: string): string[] {
  if (existsSync(join(folder, SINGLE_FILE))) return [SINGLE_FILE];
  if (!existsSync(join(folder, SHARD_INDEX))) {
    throw new KeeprateError(`${folder} has neither ${SINGLE_FILE} nor ${SHARD_INDEX}.`);
  }
  const index = readJson<{ weight_map: Record<string, string> }>(join(folder, SHARD_INDEX));
  return [...new Set(Object.values(index.weight_map))];
}

export function openWeights(folder: string): Map<string, StoredTensor> {
  return new Map(weightFiles(folder).flatMap((file) => [...openSafetensors(join(folder, file))]));
}

export function openSafetensors(path: string): Map<string, StoredTensor> {
  const { size } = statSync(path);
  const requireBytes = (end: number) => {
    if (end > size) throw new KeeprateError(`${path} is cut short, or is not a safetensors file.`);
  };
  requireBytes(8);
  const dataStart = 8 + Number(readRange(path, 0, 8).readBigUInt64LE());
  requireBytes(dataStart);
  const { __metadata__, ...header }: Header = JSON.parse(readRange(path, 8, dataStart).toString());

  const tensors = new Map<string, StoredTensor>();
  for (const [name, { dtype, shape, data_offsets }] of Object.entries(header)) {
    const [start, end] = data_offsets.map((offset) => dataStart + offset);
    requireBytes(end);
    tensors.set(name, { dtype, shape, read: () => readRange(path, start, end) });
  }
  return tensors;
}

export function readFloats(tensor: StoredTensor): Float32Array {
  return new Float32Array(tensor.read().buffer);
}

export function writeSafetensors(path: string, tensors: { name: string; shape: number[]; data: Float32Array }[]): void {
  const header: Header = {};
  let offset = 0;
  for (const { name, shape, data } of tensors) {
    header[name] = { dtype: "F32", shape, data_offsets: [offset, offset + data.byteLength] };
    offset += data.byteLength;
  }
  const json = JSON.stringify({ __metadata__: { format: "pt" }, ...header });
  const alignedJson = Buffer.from(json.padEnd(Math.ceil(json.length / 8) * 8));
  const length = Buffer.alloc(8);
  length.writeBigUInt64LE(BigInt(alignedJson.length));
  const bodies = tensors.map(({ data }) => Buffer.from(data.buffer, data.byteOffset, data.byteLength));
  writeFileSync(path, Buffer.concat([length, alignedJson, ...bodies]), { flush: true });
}

function readRange(path: string, start: number, end: number): Buffer {
  const bytes = Buffer.alloc(end - start);
  const file = openSync(path, "r");
  try {
    readSync(file, bytes, 0, bytes.length, start);
  } finally {
    closeSync(file);
  }
  return bytes;
}
