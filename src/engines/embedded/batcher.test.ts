import { join } from "node:path";
import fc from "fast-check";
import { beforeAll, expect, test, vi } from "vitest";
import { largestGap, sampleRequest, tinyModel } from "../../../test/support/fixtures.ts";
import { range } from "../../core/lists.ts";
import { Adapter } from "./adapter.ts";
import { Batcher } from "./batcher.ts";
import { Network } from "./network.ts";
import { scoreTree } from "./tree-walk.ts";

let network;
let adapters;

beforeAll(async () => {
  network = await Network.load(tinyModel());
  adapters = { null: new Adapter(network.model, 1), peft: Adapter.read(network.model, join(tinyModel(), "adapter")) };
});

async function sample(batcher, overrides, signal = new AbortController().signal) {
  const request = sampleRequest(overrides);
  const tokens = [];
  await batcher.sample(request, adapters[request.checkpoint], (token) => tokens.push(token), signal);
  return tokens;
}

async function rowsOfEachPass(work) {
  const forward = vi.spyOn(network, "forward");
  await work();
  const rows = forward.mock.calls.map(([nodes]) => nodes.length);
  forward.mockRestore();
  return rows;
}

test("whatever is batched, cached or evicted, the sampler's log-probabilities are the trainer's", async () => {
  const request = fc.record({
    prompt: fc.array(fc.integer({ min: 3, max: 4 }), { minLength: 1, maxLength: 20, size: "max" }),
    checkpoint: fc.constantFrom(null, "peft"),
    maxTokens: fc.integer({ min: 1, max: 10 }),
    temperature: fc.constantFrom(0, 1),
    seed: fc.nat(2),
  });
  const waves = fc.array(fc.array(request, { maxLength: 8 }), { minLength: 2, maxLength: 3 });
  const property = fc.asyncProperty(waves, fc.integer({ min: 30, max: 120 }), async (requestWaves, cacheTokens) => {
    const batcher = new Batcher(network, cacheTokens);
    for (const requests of requestWaves) {
      const replies = await Promise.all(requests.map((each) => sample(batcher, each)));
      for (const [index, { prompt, checkpoint, maxTokens }] of requests.entries()) {
        const tokens = [...prompt, ...replies[index].map(({ id }) => id)];
        const targets = range(maxTokens).map((offset) => prompt.length + offset);
        const scores = await scoreTree(network, adapters[checkpoint], [{ tokens, targets }]);
        const sampled = replies[index].map(({ logprob }) => logprob);
        expect(largestGap(sampled, scores)).toBeLessThan(1e-4);
      }
    }
  });
  await fc.assert(property, { numRuns: 40 });
});

test("concurrent requests share passes and a common prefix, and a later one reuses it", async () => {
  const batcher = new Batcher(network, 1000);
  const ask = (last) => sample(batcher, { prompt: [...range(50), last], maxTokens: 3 });
  expect(await rowsOfEachPass(() => Promise.all([100, 101, 102, 103].map(ask)))).toEqual([54, 4, 4]);
  expect(await rowsOfEachPass(() => ask(104))).toEqual([1, 1, 1]);
});

test("a long prompt is read in pieces, between which other replies go on", async () => {
  const batcher = new Batcher(network, 2000);
  const long = { prompt: range(600).map((index) => index % 200), maxTokens: 1 };
  const rows = await rowsOfEachPass(() => Promise.all([sample(batcher, { prompt: [9] }), sample(batcher, long)]));
  expect(rows.slice(0, 6)).toEqual([1, 256, 1, 256, 1, 88]);
});

test("sampling ends at a stop token, and when it is cancelled", async () => {
  const batcher = new Batcher(network, 1000);
  const free = await sample(batcher, {});
  const stopped = await sample(batcher, { stopTokens: [free[2].id] });
  expect(stopped.map(({ id }) => id)).toEqual(free.slice(0, 3).map(({ id }) => id));
  expect(await sample(batcher, { maxTokens: 500 }, AbortSignal.abort())).toHaveLength(1);
});
