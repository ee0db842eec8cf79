import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

export const ARCHITECTURES = ["llama", "qwen2", "qwen3"];
export const REAL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct";

/** A real model with random weights, written by `bench/oracle.py`. */
export const tinyModel = (name = "llama") => fileURLToPath(new URL(`../fixtures/models/${name}`, import.meta.url));

/** What PyTorch and PEFT computed for a tiny model. */
export const oracle = (name = "llama") => JSON.parse(readFileSync(join(tinyModel(name), "expected.json"), "utf8"));

const scratchFolders = [];

export function scratchFolder() {
  scratchFolders.push(mkdtempSync(join(tmpdir(), "keeprate-")));
  return scratchFolders.at(-1);
}

export function removeScratchFolders() {
  for (const folder of scratchFolders.splice(0)) rmSync(folder, { recursive: true, force: true });
}

export function largestGap(actual, expected) {
  const [a, b] = [actual, expected].map((values) => Array.from(values).flat());
  if (a.length !== b.length || a.length === 0) throw new Error(`Cannot compare ${a.length} values with ${b.length}.`);
  return a.reduce((largest, value, index) => Math.max(largest, Math.abs(value - b[index])), 0);
}

export async function collect(iterable) {
  const items = [];
  for await (const item of iterable) items.push(item);
  return items;
}

export const sampleRequest = (overrides) => ({
  prompt: [5, 6, 7],
  checkpoint: null,
  maxTokens: 12,
  stopTokens: [],
  temperature: 1,
  topP: 1,
  alternatives: 0,
  seed: 1,
  ...overrides,
});
