// What OpenAI's two completion protocols have in common.
import { z } from "zod";
import { InfrastructureError, KeeprateError, RequestError } from "../core/errors.ts";
import type { Finish, Reply } from "../core/nouns.ts";
import type { Heard, WireRequest } from "./types.ts";

export const commonFields = {
  model: z.string().nullish(),
  max_tokens: z.int().min(1).nullish(),
  temperature: z.number().min(0).max(2).nullish(),
  top_p: z.number().min(0).max(1).nullish(),
  stop: z.union([z.string(), z.array(z.string()).max(64)], "expected a string, or up to 64 strings").nullish(),
  seed: z.number().nullish(),
  stream: z.boolean().nullish(),
  stream_options: z.object({ include_usage: z.boolean().nullish() }).nullish(),
  n: z.int().min(1).nullish(),
  frequency_penalty: z.number().nullish(),
  presence_penalty: z.number().nullish(),
  logit_bias: z.record(z.string(), z.number()).nullish(),
  top_k: z.number().nullish(),
};

/** `upstreamOnly` says, for each further field, whether this request uses it. */
export function readCommon(
  body: z.infer<z.ZodObject<typeof commonFields>>,
  upstreamOnly: Record<string, unknown>,
): Omit<WireRequest, "conversation"> {
  const used = {
    n: (body.n ?? 1) > 1,
    frequency_penalty: body.frequency_penalty,
    presence_penalty: body.presence_penalty,
    logit_bias: Object.keys(body.logit_bias ?? {}).length,
    top_k: (body.top_k ?? 0) > 0,
    ...upstreamOnly,
  };
  return {
    model: body.model ?? undefined,
    maxTokens: body.max_tokens ?? undefined,
    temperature: body.temperature ?? undefined,
    topP: body.top_p ?? undefined,
    stop: [body.stop ?? []].flat().filter(Boolean),
    seed: body.seed ?? undefined,
    stream: body.stream ?? false,
    streamUsage: body.stream_options?.include_usage ?? false,
    upstreamOnly: Object.entries(used).find(([, isUsed]) => isUsed)?.[0],
  };
}

export const END_OF_STREAM = "[DONE]";

export function event(data: unknown): string {
  return `data: ${typeof data === "string" ? data : JSON.stringify(data)}\n\n`;
}

/** Wraps a choice in the fields that every reply and every event carries. */
export function envelope(request: WireRequest, call: { id: string; model: string }, object: string) {
  const head = { ...call, object, created: Math.floor(Date.now() / 1000) };
  const wrap = (choice: object) => ({
    ...head,
    choices: [{ index: 0, logprobs: null, finish_reason: null, ...choice }],
  });
  const finished = (choice: object, { finish }: Reply) =>
    wrap({ ...choice, finish_reason: finish === "toolCalls" ? "tool_calls" : finish });
  const usageOf = ({ usage }: Reply) => ({
    usage: { prompt_tokens: usage.input, completion_tokens: usage.output, total_tokens: usage.input + usage.output },
  });
  return {
    piece: (choice: object) => event(wrap(choice)),
    whole: (choice: object, reply: Reply) => JSON.stringify({ ...finished(choice, reply), ...usageOf(reply) }),
    end: (choice: object, reply: Reply) =>
      event(finished(choice, reply)) +
      (request.streamUsage ? event({ ...head, choices: [], ...usageOf(reply) }) : "") +
      event(END_OF_STREAM),
  };
}

const heardSchema = z.object({
  choices: z.array(z.looseObject({ index: z.number().nullish(), finish_reason: z.string().nullish() })).nullish(),
  usage: z.object({ prompt_tokens: z.number(), completion_tokens: z.number() }).nullish().catch(null),
  error: z.unknown().optional(),
});

const FINISHES: Record<string, Finish> = { length: "length", tool_calls: "toolCalls", error: "failed" };

/** Notes the finish and the usage in an upstream's payload, and returns its first choice. */
export function hearCommon(heard: Heard, payload: unknown): unknown {
  const { choices, usage, error } = heardSchema.parse(payload);
  const choice = choices?.find(({ index }) => !index);
  if (choice?.finish_reason) heard.finish = FINISHES[choice.finish_reason] ?? "stop";
  if (error) heard.finish = "failed";
  if (usage) heard.usage = { input: usage.prompt_tokens, output: usage.completion_tokens };
  return choice ?? {};
}

/** The status and body for a failure. Only messages that were written for users are passed on. */
export function describeError(error: unknown): { status: number; body: object } {
  const request = error instanceof RequestError ? error : null;
  const status = request?.status ?? (error instanceof InfrastructureError ? 502 : 500);
  const message = error instanceof KeeprateError ? error.message : "Keeprate failed. The server's log has the cause.";
  const type = request ? "invalid_request_error" : "server_error";
  return { status, body: { error: { message, type, param: request?.field ?? null, code: request?.code ?? null } } };
}
