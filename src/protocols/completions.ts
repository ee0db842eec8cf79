import { z } from "zod";
import { validate } from "../core/validation.ts";
import { commonFields, envelope, hearCommon, readCommon } from "./openai.ts";
import type { Delta, Protocol } from "./types.ts";

/** OpenAI's default for this route. */
const DEFAULT_MAX_TOKENS = 16;

const promptSchema = z.union([z.string(), z.array(z.int().nonnegative()).min(1)]);

const requestSchema = z.object({
  prompt: z.union(
    [promptSchema.transform((prompt) => [prompt]), z.array(promptSchema).min(1)],
    "expected a string, an array of token ids, or an array of either",
  ),
  ...commonFields,
  logprobs: z.int().min(0).max(20).nullish(),
  echo: z.boolean().nullish(),
  suffix: z.string().nullish(),
  best_of: z.int().nullish(),
});

const heardChoiceSchema = z.object({ text: z.string().nullish() });

export const completions: Protocol = {
  path: "/completions",

  read(json) {
    const body = validate(requestSchema, json);
    const { prompt: prompts, echo, suffix } = body;
    const common = readCommon(body, { prompt: prompts.length > 1, echo, suffix, best_of: (body.best_of ?? 1) > 1 });
    const [rawPrompt] = prompts;
    const text = typeof rawPrompt === "string" ? rawPrompt : `[${rawPrompt.length} token ids]`;
    return {
      ...common,
      conversation: { messages: [{ role: "user", text }], tools: [] },
      rawPrompt,
      maxTokens: common.maxTokens ?? DEFAULT_MAX_TOKENS,
      logprobs: body.logprobs ?? undefined,
    };
  },

  writer(request, call) {
    const write = envelope(request, call, "text_completion");
    let offset = typeof request.rawPrompt === "string" ? request.rawPrompt.length : 0;
    const logprobs = (tokens: Delta["tokens"]) =>
      request.logprobs === undefined
        ? null
        : {
            tokens: tokens.map(({ token }) => token),
            token_logprobs: tokens.map(({ logprob }) => logprob),
            top_logprobs: tokens.map((each) =>
              Object.fromEntries([...each.alternatives, each].map(({ token, logprob }) => [token, logprob])),
            ),
            text_offset: tokens.map(({ token }) => {
              offset += token.length;
              return offset - token.length;
            }),
          };
    return {
      delta: ({ text, tokens }) => write.piece({ text, logprobs: logprobs(tokens) }),
      end: (reply) => write.end({ text: "" }, reply),
      whole: (reply, tokens) => write.whole({ text: reply.message.text, logprobs: logprobs(tokens) }, reply),
    };
  },

  hear(heard, payload) {
    heard.message.text += heardChoiceSchema.parse(hearCommon(heard, payload)).text ?? "";
  },
};
