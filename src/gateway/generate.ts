import { RequestError } from "../core/errors.ts";
import { sum } from "../core/lists.ts";
import type { Finish, RecordedTokens, Reply } from "../core/nouns.ts";
import type { Precedent } from "../engines/renderer.ts";
import { ReplyReader, THINK } from "../engines/reply-reader.ts";
import type { CheckpointId, SampledToken, TokenLogprob, TrainableModel } from "../engines/types.ts";
import type { Delta, ModelRequest } from "../protocols/types.ts";

/** No ordinary text averages more, so longer text is refused without the cost of tokenising it. */
const MAX_CHARACTERS_PER_TOKEN = 32;

/** Samples a reply. If `signal` aborts, what was sampled by then is returned as interrupted. */
export type Generate = (listener?: { onDelta?(delta: Delta): void; signal?: AbortSignal }) => Promise<Reply>;

/** Renders a request for a trainable model. Whatever is wrong with the request is thrown here, before any sampling. */
export function prepare(
  { renderer, sampler }: TrainableModel,
  request: ModelRequest,
  checkpoint: CheckpointId,
  precedent?: Precedent,
): Generate {
  const { vocabulary, toolFormat } = renderer;
  const { conversation, rawPrompt, toolChoice = "auto", temperature = 1, topP = 1 } = request;
  const field = rawPrompt === undefined ? "messages" : "prompt";
  const tooLong = (size: string) =>
    new RequestError(`${field}: ${size} leave no room to reply in a context of ${sampler.contextLength} tokens`, {
      field,
      code: "context_length_exceeded",
    });
  const characters = sum([...conversation.messages, ...conversation.tools].map((each) => JSON.stringify(each).length));
  if (characters > MAX_CHARACTERS_PER_TOKEN * sampler.contextLength) throw tooLong(`${characters} characters`);

  // A required call is begun for the model, as part of its prompt.
  const forcedName = typeof toolChoice === "object" ? toolChoice.name : undefined;
  const opening = toolChoice === "required" || forcedName ? toolFormat.opening(forcedName) : "";
  const prompt =
    rawPrompt === undefined
      ? [...renderer.render(conversation, precedent), ...vocabulary.encode(opening)]
      : typeof rawPrompt === "string"
        ? vocabulary.encodeDocument(rawPrompt)
        : rawPrompt;
  const room = sampler.contextLength - prompt.length;
  if (room < 1) throw tooLong(`${prompt.length} tokens`);
  if (prompt.length === 0) throw new RequestError(`${field}: it is empty`, { field });
  const unknown = prompt.find((id) => !vocabulary.has(id));
  if (unknown !== undefined) throw new RequestError(`${field}: the model has no token ${unknown}`, { field });

  const settings = {
    prompt,
    checkpoint,
    temperature,
    topP,
    maxTokens: Math.min(request.maxTokens ?? room, room),
    stopTokens: vocabulary.stopTokens,
    alternatives: request.logprobs ?? 0,
    seed: request.seed ?? Math.random(),
  };
  const spell = ({ id, logprob }: TokenLogprob) => ({
    token: vocabulary.decode([id], { controlTokens: true }),
    logprob,
  });
  const spelled = (token: SampledToken) =>
    request.logprobs === undefined ? [] : [{ ...spell(token), alternatives: token.alternatives.map(spell) }];

  return async ({ onDelta, signal } = {}) => {
    const tokens: RecordedTokens = { prompt, sampled: [], logprobs: [] };
    const decoder = vocabulary.streamDecoder();
    const reader = new ReplyReader({
      stop: request.stop ?? [],
      reasons: rawPrompt === undefined,
      toolFormat: conversation.tools.length > 0 ? toolFormat : null,
    });
    const emit = (delta: Delta) => {
      if (delta.text || delta.reasoning || delta.tokens.length > 0) onDelta?.(delta);
    };

    let finish: Finish = "length";
    emit({ ...reader.push(rawPrompt === undefined && renderer.opensThinking(prompt) ? THINK : opening), tokens: [] });
    try {
      for await (const token of sampler.sample(settings, signal)) {
        tokens.sampled.push(token.id);
        tokens.logprobs.push(token.logprob);
        const ends = vocabulary.stopTokens.includes(token.id);
        emit({ ...reader.push(ends ? "" : decoder.push(token.id)), tokens: spelled(token) });
        if (ends || reader.stopped) finish = "stop";
        if (reader.stopped) break;
      }
    } catch (error) {
      if (!signal?.aborted) throw error;
      finish = "interrupted";
    }
    emit({ ...reader.push(decoder.end()), tokens: [] });
    const { delta, message, malformedCall } = reader.end({ cutOff: finish !== "stop" });
    emit({ ...delta, tokens: [] });
    return {
      message,
      finish: message.toolCalls ? "toolCalls" : finish,
      usage: { input: prompt.length, output: tokens.sampled.length },
      malformedCall,
      tokens,
      onPolicy: temperature === 1 && topP === 1,
    };
  };
}
