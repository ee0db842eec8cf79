import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { turnWith } from "../../test/support/turns.ts";
import { range } from "../core/lists.ts";
import { explainedVariance } from "../stats/regression.ts";
import { baselines } from "./baseline.ts";
import { importance } from "./importance.ts";
import { mergeCalls } from "./sequences.ts";

describe("the baseline", () => {
  const turns = range(60).map((index) =>
    turnWith({ session: `s${index >> 1}`, prompt: `${index % 3 ? "Rename" : "Refactor"} item${index}` }),
  );

  test("learns which kinds of request are hard", () => {
    const rewards = turns.map(({ prompt }) => Number(prompt.startsWith("Rename")));
    expect(explainedVariance(rewards, baselines(turns, rewards))).toBeGreaterThan(0.8);
  });

  test("for a turn depends neither on its session's rewards nor on what the model did", () => {
    const rewards = fc.array(fc.double({ min: -2, max: 2, noNaN: true }), { minLength: 60, maxLength: 60 });
    const property = fc.property(rewards, fc.nat(59), (values, index) => {
      const acted = { toolsCalled: [], invalidCall: true, usage: { input: 100, output: 999 } };
      const changedTurns = turns.with(index, { ...turns[index], calls: turnWith({ call: acted }).calls });
      const changedValues = values.with(index, 50).with(index ^ 1, -50);
      expect(baselines(changedTurns, changedValues)[index]).toBeCloseTo(baselines(turns, values)[index], 9);
    });
    fc.assert(property, { numRuns: 5 });
  });

  test.each([[turns], [turns.map(() => turnWith())]])("leaves no advantage where all went alike (%#)", (some) => {
    for (const expected of baselines(some, Array(60).fill(0.35))) expect(expected).toBeCloseTo(0.35, 9);
  });
});

test.each([
  [1, 1],
  [3.9, 3.9],
  [0.25, 0.25],
  [4.1, 0],
  [0.19, 0],
  [Number.NaN, 0],
])("a token at ratio %f weighs %f", (ratio, weight) => {
  expect(importance(-3 + Math.log(ratio), -3)).toBeCloseTo(weight, 9);
});

test("calls merge only where ids extend exactly, and each sampled token is a target once", () => {
  const calls = [
    { prompt: [1, 2], sampled: [3, 4], logprobs: [-3, -4] },
    { prompt: [1, 2, 3, 4, 5], sampled: [6], logprobs: [-6] },
    { prompt: [1, 2, 34, 5, 6, 7], sampled: [8], logprobs: [-8] },
  ];
  expect(mergeCalls(calls)).toEqual([
    { tokens: [1, 2, 3, 4, 5, 6], targets: [2, 3, 5], logprobs: [-3, -4, -6] },
    { tokens: [1, 2, 34, 5, 6, 7, 8], targets: [6], logprobs: [-8] },
  ]);
});
