import { expect, test } from "vitest";
import { largestGap } from "../../../test/support/fixtures.ts";
import { seededRandom } from "../../core/random.ts";
import { pickToken } from "./pick-token.ts";

const logprobs = Float32Array.from([0.1, 0.6, 0.3], Math.log);

test.each([
  { temperature: 1, topP: 1, shares: [0.1, 0.6, 0.3] },
  { temperature: 0.5, topP: 1, shares: [1 / 46, 36 / 46, 9 / 46] },
  { temperature: 1, topP: 0.8, shares: [0, 2 / 3, 1 / 3] },
  { temperature: 0, topP: 1, shares: [0, 1, 0] },
])("temperature $temperature and top_p $topP draw the right shares", ({ shares, ...settings }) => {
  const counts = [0, 0, 0];
  for (let seed = 0; seed < 10_000; seed++) {
    counts[pickToken(logprobs, { ...settings, alternatives: 0 }, seededRandom(seed)).id] += 1 / 10_000;
  }
  expect(largestGap(counts, shares)).toBeLessThan(0.015);
});

test("log-probabilities are the model's own, whatever the temperature", () => {
  expect(pickToken(logprobs, { temperature: 0, topP: 1, alternatives: 2 }, seededRandom(1))).toEqual({
    id: 1,
    logprob: logprobs[1],
    alternatives: [1, 2].map((id) => ({ id, logprob: logprobs[id] })),
  });
});
