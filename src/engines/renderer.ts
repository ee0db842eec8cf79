import { existsSync } from "node:fs";
import { join } from "node:path";
import { Template } from "@huggingface/jinja";
import { messageOf, RequestError } from "../core/errors.ts";
import { readText } from "../core/files.ts";
import { newId } from "../core/hash.ts";
import { type Conversation, type Message, mapStrings, parseJsonObject } from "../core/messages.ts";
import { THINK } from "./reply-reader.ts";
import { type ToolFormat, toolFormatOf } from "./tool-formats.ts";
import { Vocabulary } from "./vocabulary.ts";

const PLACEHOLDER = newId("reply");

/** An earlier call that a conversation continues. */
export interface Precedent {
  /** Its prompt and reply, exactly as they were sampled. */
  tokens: number[];
  /** Where its reply stands among the conversation's messages. */
  replyIndex: number;
}

/** Turns conversations into token ids with the model's own chat template. One renderer serves every engine. */
export class Renderer {
  readonly vocabulary: Vocabulary;
  readonly toolFormat: ToolFormat;
  private readonly template: Template | null;

  constructor(folder: string) {
    this.vocabulary = new Vocabulary(folder);
    const file = join(folder, "chat_template.jinja");
    const declared = existsSync(file) ? readText(file) : this.vocabulary.config.chat_template;
    const source = Array.isArray(declared) ? declared.find(({ name }) => name === "default")?.template : declared;
    this.template = source ? new Template(source) : null;
    this.toolFormat = toolFormatOf(source ?? "");
  }

  /**
   * With a precedent, its ids are kept and only the messages after it are tokenised. Tokenising a reply again can
   * give other ids, which would lose the cached prefix and split the turn in training.
   */
  render(conversation: Conversation, precedent?: Precedent): number[] {
    return (precedent && this.extend(conversation, precedent)) ?? this.vocabulary.encode(this.text(conversation));
  }

  /** The ids that the model would have sampled to give `reply`. For imitation only: they were not sampled. */
  renderExample(conversation: Conversation, reply: Message): { prompt: number[]; sampled: number[] } | null {
    const prompt = this.text(conversation);
    const whole = this.text({ ...conversation, messages: [...conversation.messages, reply] }, false);
    if (!whole.startsWith(prompt)) return null;
    const ids = this.vocabulary.encode(whole.slice(prompt.length));
    const end = ids.findIndex((id) => this.vocabulary.stopTokens.includes(id));
    return { prompt: this.vocabulary.encode(prompt), sampled: end < 0 ? ids : ids.slice(0, end + 1) };
  }

  /** Some templates end the prompt inside a think block, which the reply then only closes. */
  opensThinking(prompt: number[]): boolean {
    return this.vocabulary
      .decode(prompt.slice(-2 * THINK.length))
      .trimEnd()
      .endsWith(THINK);
  }

  private extend({ messages, tools }: Conversation, { tokens, replyIndex }: Precedent): number[] | null {
    const { stopTokens } = this.vocabulary;
    // A reply that was cut off may hold text that the client never saw.
    if (!stopTokens.includes(tokens[tokens.length - 1])) return null;
    const marked = messages.with(replyIndex, { role: "assistant", text: PLACEHOLDER });
    const [, after = ""] = this.text({ messages: marked, tools }).split(PLACEHOLDER);
    const [ending, ...rest] = this.vocabulary.encode(after);
    return stopTokens.includes(ending) ? [...tokens, ...rest] : null;
  }

  private text(conversation: Conversation, openReply = true): string {
    if (!this.template) {
      throw new RequestError("This model has no chat template. Use /v1/completions.", { field: "messages" });
    }
    const { inline } = this.toolFormat;
    const tools = inline ? [] : conversation.tools.map((tool) => ({ type: "function", function: tool }));
    const messages = (inline?.(conversation) ?? conversation.messages).map(forTemplate);
    try {
      return this.template.render({
        ...mapStrings({ messages, tools: tools.length > 0 ? tools : null }, (text) => this.vocabulary.literal(text)),
        add_generation_prompt: openReply,
        bos_token: this.vocabulary.bos,
        eos_token: this.vocabulary.eos,
      });
    } catch (error) {
      throw new RequestError(`The model's chat template refused the messages: ${messageOf(error)}`, {
        field: "messages",
      });
    }
  }
}

function forTemplate({ role, text, reasoning, toolCalls, toolCallId }: Message) {
  const tool_calls = toolCalls?.map(({ id, name, arguments: json }) => ({
    id,
    type: "function",
    function: { name, arguments: parseJsonObject(json) ?? json },
  }));
  return {
    role,
    content: text,
    ...(reasoning && { reasoning_content: reasoning }),
    ...(tool_calls?.length && { tool_calls }),
    ...(toolCallId && { tool_call_id: toolCallId }),
  };
}
