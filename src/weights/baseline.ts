// Live traffic asks each prompt once, so there is no group to compare a reply with. The baseline is instead a
// regression on what was known before the model acted. It must never see the reply, or it would bias the gradient.
import type { Turn } from "../core/nouns.ts";
import { seedFrom } from "../core/random.ts";
import { predictOutOfFold } from "../stats/regression.ts";

const FOLDS = 10;
const PENALTY = 3;
/** A request's first words tend to say what kind it is. */
const LEADING_WORDS = 3;
const WORD_BUCKETS = 96;

export function baselines(turns: Turn[], rewards: number[]): number[] {
  // A session stays within one fold, because what the model did in one turn shapes the rewards of the next.
  const sessions = new Map([...new Set(turns.map(({ session }) => session))].map((session, index) => [session, index]));
  const observations = turns.map((turn, index) => ({
    features: featuresOf(turn),
    value: rewards[index],
    fold: (sessions.get(turn.session) as number) % FOLDS,
  }));
  return predictOutOfFold(observations, PENALTY);
}

function featuresOf({ prompt, position, calls: [first] }: Turn): number[] {
  const words = new Array<number>(WORD_BUCKETS).fill(0);
  for (const word of prompt.trim().toLowerCase().split(/\s+/, LEADING_WORDS)) words[seedFrom(word) % WORD_BUCKETS] = 1;
  return [...[position, prompt.length, first.usage.input].map(Math.log1p), Number(first.toolsOffered), ...words];
}
