// Live traffic asks each prompt once, so there is no group to compare a reply with. The baseline is instead a
// regression on what was known before the model acted. It must never see the reply, or it would bias the gradient.
import { groupBy } from "../core/lists.ts";
import type { Turn } from "../core/nouns.ts";
import { predictOutOfFold } from "../stats/regression.ts";

const FOLDS = 10;
const PENALTY = 3;
/** A request's first words tend to say what kind it is. */
const LEADING_WORDS = 3;
const COMMONEST_WORDS = 64;

export function baselines(turns: Turn[], rewards: number[]): number[] {
  // A session stays within one fold, because what the model did in one turn shapes the rewards of the next.
  // With few sessions that would leave too little to fit on, which costs more than the slight bias does.
  const sessions = new Map([...new Set(turns.map(({ session }) => session))].map((session, index) => [session, index]));
  const vocabulary = [...groupBy(turns.flatMap(leadingWords), String)]
    .sort(([, a], [, b]) => b.length - a.length)
    .slice(0, COMMONEST_WORDS)
    .map(([word]) => word);
  const observations = turns.map((turn, index) => ({
    features: featuresOf(turn, vocabulary),
    value: rewards[index],
    fold: (sessions.size < FOLDS ? index : (sessions.get(turn.session) as number)) % FOLDS,
  }));
  return predictOutOfFold(observations, PENALTY);
}

function featuresOf(turn: Turn, vocabulary: string[]): number[] {
  const [first] = turn.calls;
  const words = leadingWords(turn);
  const sizes = [turn.position, turn.prompt.length, first.usage.input].map(Math.log1p);
  return [...sizes, ...[first.toolsOffered, ...vocabulary.map((word) => words.includes(word))].map(Number)];
}

function leadingWords({ prompt }: Turn): string[] {
  return prompt.trim().toLowerCase().split(/\s+/, LEADING_WORDS);
}
