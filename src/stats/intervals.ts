import { mean, sum } from "../core/lists.ts";
import type { Interval } from "../core/nouns.ts";

/** Normal quantiles for 95% confidence. */
export const TWO_SIDED = 1.959964;
export const ONE_SIDED = 1.644854;

/**
 * The gain from `before` to `after`, which are pass or fail on the same tasks. Bonett and Price's adjustment adds one
 * win and one loss, so that a handful of tasks that all agree does not look like certainty.
 */
export function pairedGain(before: boolean[], after: boolean[], z = TWO_SIDED): Interval {
  const differences = after.map((passed, task) => Number(passed) - Number(before[task]));
  const padded = [...differences, 1, -1];
  const centre = mean(padded);
  const halfWidth = (z * Math.sqrt(sum(padded.map((difference) => (difference - centre) ** 2)))) / padded.length;
  return { estimate: mean(differences), low: Math.max(-1, centre - halfWidth), high: Math.min(1, centre + halfWidth) };
}

export function passRate(outcomes: boolean[]): number {
  return mean(outcomes.map(Number));
}

export function describeGain({ estimate, low, high }: Interval): string {
  const points = (share: number) => `${share > 0 ? "+" : ""}${(100 * share).toFixed(1)}`;
  return `${points(estimate)} points (${points(low)} to ${points(high)})`;
}
