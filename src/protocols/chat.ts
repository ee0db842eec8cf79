import { z } from "zod";
import { RequestError } from "../core/errors.ts";
import type { Tool, ToolChoice } from "../core/messages.ts";
import { validate } from "../core/validation.ts";
import { conversationFields, readConversation, writeAssistant } from "./chat-messages.ts";
import { commonFields, envelope, hearCommon, readCommon } from "./openai.ts";
import type { Delta, Protocol, TokenText } from "./types.ts";

const requestSchema = z.object({
  ...conversationFields,
  ...commonFields,
  max_completion_tokens: z.int().min(1).nullish(),
  tool_choice: z
    .union(
      [
        z.enum(["auto", "none", "required"]),
        z.object({ type: z.string(), function: z.object({ name: z.string() }).optional() }),
      ],
      'expected "auto", "none", "required" or a named function',
    )
    .nullish(),
  logprobs: z.boolean().nullish(),
  top_logprobs: z.int().min(0).max(20).nullish(),
  response_format: z.object({ type: z.string() }).nullish(),
  functions: z.array(z.unknown()).nullish(),
});

/** A reply is passed on even if part of it has a shape that cannot be recorded. */
const heardText = z.string().nullish().catch(null);
const heardArguments = z
  .unknown()
  .transform((json) => (typeof json === "object" && json ? JSON.stringify(json) : json));

const heardMessageSchema = z.object({
  content: z.union([z.array(z.object({ text: heardText })), heardText]),
  reasoning_content: heardText,
  tool_calls: z
    .array(
      z.object({
        index: z.int().nullish(),
        id: heardText,
        function: z.object({ name: heardText, arguments: heardArguments.pipe(heardText).optional() }).nullish(),
        custom: z.object({ name: heardText }).nullish(),
      }),
    )
    .nullish()
    .catch(null),
});
const heardChoiceSchema = z.object({ message: heardMessageSchema.nullish(), delta: heardMessageSchema.nullish() });

export const chat: Protocol = {
  path: "/chat/completions",

  read(json) {
    const body = validate(requestSchema, json);
    const conversation = readConversation(body.tool_choice === "none" ? { messages: body.messages } : body);
    const common = readCommon(body, {
      response_format: body.response_format && body.response_format.type !== "text",
      functions: body.functions?.length,
      tools: body.tools?.some((tool) => tool.type !== "function"),
      tool_choice: typeof body.tool_choice === "object" && body.tool_choice && !body.tool_choice.function,
      messages: body.messages.some((message) => message.attachments),
    });
    return {
      ...common,
      conversation,
      maxTokens: body.max_completion_tokens ?? common.maxTokens,
      toolChoice: readToolChoice(body.tool_choice, conversation.tools),
      logprobs: body.logprobs ? (body.top_logprobs ?? 0) : undefined,
    };
  },

  writer(request, call) {
    const write = envelope(request, call, request.stream ? "chat.completion.chunk" : "chat.completion");
    const logprobs = (tokens: Delta["tokens"]) =>
      request.logprobs === undefined ? null : { content: tokens.map(writeTokenWithAlternatives), refusal: null };
    let started = false;
    // The role has an event to itself, as OpenAI sends it: the official client counts the first event's tokens twice.
    const piece = (choice: object) => {
      const opening = started ? "" : write.piece({ delta: { role: "assistant", content: "" } });
      started = true;
      return opening + write.piece(choice);
    };
    return {
      delta: ({ text, reasoning, tokens }) =>
        piece({ delta: { content: text, reasoning_content: reasoning || undefined }, logprobs: logprobs(tokens) }),
      end(reply) {
        const calls = writeAssistant(reply.message).tool_calls?.map((each, index) => ({ index, ...each }));
        const last = calls || !started ? piece({ delta: { tool_calls: calls } }) : "";
        return last + write.end({ delta: {} }, reply);
      },
      whole: (reply, tokens) =>
        write.whole({ message: writeAssistant(reply.message), logprobs: logprobs(tokens) }, reply),
    };
  },

  hear(heard, payload) {
    const choice = heardChoiceSchema.parse(hearCommon(heard, payload));
    const { content, reasoning_content, tool_calls } = choice.delta ?? choice.message ?? {};
    const { message } = heard;
    message.text += Array.isArray(content) ? content.map((part) => part.text ?? "").join("") : (content ?? "");
    if (reasoning_content) message.reasoning = (message.reasoning ?? "") + reasoning_content;
    for (const piece of tool_calls ?? []) {
      // A whole reply's calls have no index, and some servers leave it out of a stream.
      const index = piece.index ?? heard.callsByIndex.size - (piece.id || choice.message ? 0 : 1);
      const call = heard.callsByIndex.get(index) ?? { id: "", name: "", arguments: "" };
      heard.callsByIndex.set(index, call);
      message.toolCalls = [...heard.callsByIndex.values()];
      call.id ||= piece.id ?? "";
      call.name ||= piece.function?.name ?? piece.custom?.name ?? "";
      call.arguments += piece.function?.arguments ?? "";
    }
  },
};

function readToolChoice(choice: z.infer<typeof requestSchema>["tool_choice"], tools: Tool[]): ToolChoice {
  if (choice === "none") return "auto";
  const read = typeof choice === "string" ? choice : (choice?.function ?? "auto");
  if (typeof read === "object" && !tools.some(({ name }) => name === read.name)) {
    throw new RequestError(`tool_choice: there is no tool named ${read.name}`, { field: "tool_choice" });
  }
  if (read === "required" && tools.length === 0) {
    throw new RequestError("tool_choice: a call is required, but there are no tools", { field: "tool_choice" });
  }
  return read;
}

function writeToken({ token, logprob }: TokenText) {
  // A token that is part of a character has no text of its own to take bytes from.
  return { token, logprob, bytes: token.includes("\uFFFD") ? null : [...Buffer.from(token)] };
}

function writeTokenWithAlternatives(token: Delta["tokens"][number]) {
  return { ...writeToken(token), top_logprobs: token.alternatives.map(writeToken) };
}
