import { range, sharedPrefixLength } from "../core/lists.ts";
import type { RecordedTokens, Turn } from "../core/nouns.ts";
import type { Sequence, TrainableModel } from "../engines/types.ts";
import type { Store } from "../store/store.ts";

export interface SampledSequence extends Sequence {
  /** The sampler's log-probability of each target. Empty for tokens that were rendered and not sampled. */
  logprobs: number[];
}

/** A call that extends the one before it, id for id, joins its sequence. Each sampled token is a target once. */
export function mergeCalls(calls: RecordedTokens[]): SampledSequence[] {
  const sequences: SampledSequence[] = [];
  for (const { prompt, sampled, logprobs } of calls.filter((call) => call.sampled.length > 0)) {
    const last = sequences.at(-1);
    const extended =
      last && sharedPrefixLength(last.tokens, prompt) === last.tokens.length ? sequences.pop() : undefined;
    sequences.push({
      tokens: [...prompt, ...sampled],
      targets: [...(extended?.targets ?? []), ...range(sampled.length).map((offset) => prompt.length + offset)],
      logprobs: [...(extended?.logprobs ?? []), ...logprobs],
    });
  }
  return sequences;
}

export async function recordedSequences(store: Store, turn: Turn): Promise<SampledSequence[]> {
  const calls = await Promise.all(turn.calls.map(({ id }) => store.calls.tokens(id)));
  return mergeCalls(calls.filter((tokens) => tokens !== null));
}

/** For a turn that this model did not serve. A call that the template cannot render, or that is too long, is skipped. */
export async function renderedSequences(store: Store, turn: Turn, model: TrainableModel): Promise<SampledSequence[]> {
  const calls: RecordedTokens[] = [];
  for (const { id, finish } of turn.calls) {
    if (finish === "failed" || finish === "interrupted") continue;
    const { conversation, reply } = await store.calls.text(id);
    const ids = model.renderer.renderExample(conversation, reply);
    if (ids && ids.prompt.length + ids.sampled.length <= model.sampler.contextLength)
      calls.push({ ...ids, logprobs: [] });
  }
  return mergeCalls(calls);
}
