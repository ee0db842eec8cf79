import { RequestError } from "../core/errors.ts";
import { sum } from "../core/lists.ts";
import type { Precedent, Renderer } from "../engines/renderer.ts";
import { THINK } from "../engines/reply-reader.ts";
import type { TrainableModel } from "../engines/types.ts";
import type { ModelRequest } from "../protocols/types.ts";

/** No ordinary text averages more, so longer text is refused without the cost of tokenising it. */
const MAX_CHARACTERS_PER_TOKEN = 32;

interface Encoded {
  prompt: number[];
  /** The start of the reply, where the prompt already holds it. */
  begun: string;
}

/** A request as token ids. Throws a `RequestError` if the model cannot take them. */
export function encodePrompt(
  { renderer, sampler }: TrainableModel,
  request: ModelRequest,
  precedent?: Precedent,
): Encoded {
  const field = request.rawPrompt === undefined ? "messages" : "prompt";
  const refusal = (reason: string, code?: string) => new RequestError(`${field}: ${reason}`, { field, code });
  const tooLong = (size: string) =>
    refusal(
      `${size} leave no room to reply in a context of ${sampler.contextLength} tokens`,
      "context_length_exceeded",
    );

  const { messages, tools } = request.conversation;
  const characters = sum([...messages, ...tools].map((each) => JSON.stringify(each).length));
  if (characters > MAX_CHARACTERS_PER_TOKEN * sampler.contextLength) throw tooLong(`${characters} characters`);

  const { prompt, begun } = encode(renderer, request, precedent);
  if (prompt.length >= sampler.contextLength) throw tooLong(`${prompt.length} tokens`);
  if (prompt.length === 0) throw refusal("it is empty");
  const unknown = prompt.find((id) => !renderer.vocabulary.has(id));
  if (unknown !== undefined) throw refusal(`the model has no token ${unknown}`);
  return { prompt, begun };
}

function encode(renderer: Renderer, request: ModelRequest, precedent?: Precedent): Encoded {
  const { vocabulary, toolFormat } = renderer;
  const { conversation, rawPrompt, toolChoice = "auto" } = request;
  if (typeof rawPrompt === "string") return { prompt: vocabulary.encodeDocument(rawPrompt), begun: "" };
  if (rawPrompt) return { prompt: rawPrompt, begun: "" };

  const prompt = renderer.render(conversation, precedent);
  if (toolChoice === "auto") return { prompt, begun: renderer.opensThinking(prompt) ? THINK : "" };
  // A required call is begun for the model.
  const begun = toolFormat.opening(toolChoice === "required" ? undefined : toolChoice.name);
  return { prompt: [...prompt, ...vocabulary.encode(begun)], begun };
}
