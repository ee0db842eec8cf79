// Turns to a new checkpoint, in one pass. The policy gradient is REINFORCE with a baseline. It divides by neither the
// rewards' spread, which would blow up noise when all turns went alike, nor a reply's length, which would make a long
// mistake cheap. Imitation is the same step with every weight equal.
import type { Config } from "../core/config.ts";
import { KeeprateError } from "../core/errors.ts";
import { chunked, mean, sum } from "../core/lists.ts";
import type { Method, Release, Turn, UpdateReport } from "../core/nouns.ts";
import type { OnProgress } from "../core/progress.ts";
import { seededRandom, shuffled } from "../core/random.ts";
import type { TrainableModel, WeightedSequence } from "../engines/types.ts";
import { explainedVariance } from "../stats/regression.ts";
import type { Store } from "../store/store.ts";
import { baselines } from "./baseline.ts";
import { importance } from "./importance.ts";
import { measureMismatch } from "./mismatch.ts";
import { recordedSequences, renderedSequences } from "./sequences.ts";

export interface UpdateJob {
  store: Store;
  model: TrainableModel;
  settings: Config["training"];
  from: Release;
  /** The id of the checkpoint to make. */
  to: string;
  turns: Turn[];
  rewards: number[];
  onProgress: OnProgress;
}

export interface Update {
  report: UpdateReport;
  /** The turns that went into the checkpoint. */
  consumed: string[];
}

/**
 * RL has no momentum. A cycle is only a few updates, so momentum would apply much of its gradient in the next cycle,
 * and would pass off the tail of an imitation as the work of the rewards.
 */
const MOMENTUM: Record<Method, number> = { reinforce: 0, imitate: 0.9 };

export class MismatchError extends KeeprateError {}

export function update(method: Method, job: UpdateJob): Promise<Update> {
  return method === "imitate" ? imitate(job) : reinforce(job);
}

async function reinforce(job: UpdateJob): Promise<Update> {
  const { store, model, settings, turns } = job;
  const sampled = await Promise.all(
    turns.map(async (turn) => ({
      sampledBy: (await store.releases.get(turn.release as string)).checkpoint,
      sequences: await recordedSequences(store, turn),
    })),
  );
  const mismatch = await measureMismatch(model.trainer, sampled);
  if (!(mismatch <= settings.maxMismatch)) {
    throw new MismatchError(
      `The trainer's log-probabilities are ${mismatch.toFixed(3)} from the sampler's on average, and at most ` +
        `${settings.maxMismatch} is allowed. Have the model's files changed since these turns were served?`,
    );
  }

  const rewards = settings.shuffleRewards ? shuffled(job.rewards, seededRandom(job.from.id)) : job.rewards;
  const expected = baselines(turns, rewards);
  // A set, since a trainer may ask for a token's weight more than once.
  const masked = new Set<string>();
  const weighted = sampled.map(({ sequences }, turn) =>
    sequences.map((sequence, part) => ({
      ...sequence,
      weigh(target: number, logprob: number) {
        const ratio = importance(logprob, sequence.logprobs[target]);
        if (ratio === 0) masked.add(`${turn} ${part} ${target}`);
        return ratio * (rewards[turn] - expected[turn]);
      },
    })),
  );
  const report = await descend("reinforce", job, weighted);
  return {
    consumed: turns.map(({ id }) => id),
    report: {
      ...report,
      mismatch,
      meanReward: mean(rewards),
      explainedVariance: explainedVariance(rewards, expected),
      maskedShare: masked.size / report.tokens,
    },
  };
}

async function imitate(job: UpdateJob): Promise<Update> {
  const { store, model } = job;
  const [consumed, weighted]: [string[], WeightedSequence[][]] = [[], []];
  for (const turn of job.turns) {
    const servedHere = turn.release !== null && (await store.releases.get(turn.release)).model === model.name;
    const sequences = await (servedHere ? recordedSequences(store, turn) : renderedSequences(store, turn, model));
    if (sequences.length === 0) continue;
    consumed.push(turn.id);
    weighted.push(sequences.map((sequence) => ({ ...sequence, weigh: () => 1 })));
  }
  if (consumed.length === 0) throw new KeeprateError("None of the kept turns fits this model's context and template.");
  return {
    consumed,
    report: await descend("imitate", job, weighted),
  };
}

/** Takes one optimiser update for each batch of turns. Every batch has the same divisor, a short last one too. */
async function descend(method: Method, job: UpdateJob, turns: WeightedSequence[][]) {
  const { rank, weightDecay, maxGradientNorm, imitationBatchTurns, imitationLearningRate } = job.settings;
  const { batchTurns, learningRate } =
    method === "imitate" ? { batchTurns: imitationBatchTurns, learningRate: imitationLearningRate } : job.settings;
  const divided = (sequence: WeightedSequence): WeightedSequence => ({
    ...sequence,
    weigh: (target, logprob) => sequence.weigh(target, logprob) / batchTurns,
  });
  const batches = chunked(shuffled(turns, seededRandom("batches")), batchTurns).map((batch) =>
    batch.flat().map(divided),
  );
  const onBatch = (done: number) => job.onProgress({ activity: "training", done, total: batches.length });
  onBatch(0);
  const gradientNorms = await job.model.trainer.step({
    from: job.from.checkpoint,
    to: job.to,
    batches,
    settings: { learningRate, momentum: MOMENTUM[method], rank, weightDecay, maxGradientNorm },
    onBatch,
  });
  return { turns: turns.length, tokens: sum(turns.flat().map(({ targets }) => targets.length)), gradientNorms };
}
