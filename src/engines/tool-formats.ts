import { type Conversation, type Message, parseJsonObject, type Tool, type ToolCall } from "../core/messages.ts";

export interface ParsedCall {
  name: string;
  arguments: Record<string, unknown>;
}

/** How a family of models writes tool calls. */
export interface ToolFormat {
  /** The text that starts the first call. */
  marker: string;
  /** Whether the marker counts only at the very start of a reply. */
  startsReply: boolean;
  /** The text that commits the model to a call, of the named tool if there is one. */
  opening(name?: string): string;
  /** Reads from the first marker on. Null means that the calls are malformed. */
  parse(text: string): ParsedCall[] | null;
  /** Rewrites a conversation for a template that knows nothing of tools. */
  inline?(conversation: Conversation): Message[];
}

function readCall(name: unknown, args: unknown): ParsedCall | null {
  const parsed = parseJsonObject(typeof args === "string" ? args : JSON.stringify(args ?? {}));
  return typeof name === "string" && parsed ? { name, arguments: parsed } : null;
}

function parseEach(
  text: string,
  marker: string | RegExp,
  read: (body: string) => ParsedCall | null,
): ParsedCall[] | null {
  const calls = text.split(marker).slice(1).map(read);
  return calls.every((call) => call !== null) ? calls : null;
}

/** Qwen2.5 and Qwen3. */
const hermes: ToolFormat = {
  marker: "<tool_call>",
  startsReply: false,
  opening: (name) => `<tool_call>\n${name ? `{"name": ${JSON.stringify(name)}, "arguments":` : ""}`,
  parse: (text) =>
    parseEach(text, "<tool_call>", (body) => {
      const call = parseJsonObject(body.split("</tool_call>")[0]);
      return readCall(call?.name, call?.arguments);
    }),
};

/** Llama 3.1 and later: the whole reply is one JSON object. */
const llama: ToolFormat = {
  marker: '{"name"',
  startsReply: true,
  opening: (name) => `{"name":${name ? ` ${JSON.stringify(name)}, "parameters":` : ""}`,
  parse(text) {
    const json = parseJsonObject(text);
    const call = readCall(json?.name, json?.parameters);
    return call && [call];
  },
};

/**
 * Ours, for models with no format of their own. These are small, and lose track of quotes and braces, so a call is
 * `<call>name` and then a line of `key: value` for each argument. A value is JSON if it reads as JSON, or else text.
 */
const plain: ToolFormat = {
  marker: "<call>",
  startsReply: false,
  opening: (name) => `<call>${name ? `${name}\n` : ""}`,
  parse: (text) =>
    parseEach(text, /^<call>/m, (body) => {
      const [name, ...lines] = body.trim().split("\n");
      const pairs = lines.map((line) => line.match(/^([\w.-]+): ?(.*)$/));
      if (!/^[\w.-]+$/.test(name) || !pairs.every((pair) => pair !== null)) return null;
      const args = Object.fromEntries(pairs.map(([, key, value]) => [key, readValue(value)]));
      return Object.keys(args).length === pairs.length ? { name, arguments: args } : null;
    }),
  inline({ messages, tools }) {
    const inlined = messages.map(({ role, text, toolCalls = [] }): Message => {
      if (role === "tool") return { role: "user", text: `<result>${text}</result>` };
      return { role, text: [text, ...toolCalls.map(writeCall)].filter(Boolean).join("\n") };
    });
    if (tools.length === 0) return inlined;
    const guide = [
      "To use a tool, write <call>name, then a line of key: value for each argument.",
      ...tools.map(describe),
    ];
    const system = inlined[0]?.role === "system" ? [inlined.shift()?.text] : [];
    return [{ role: "system", text: [...system, ...guide].join("\n") }, ...inlined];
  },
};

function readValue(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

function writeCall(call: ToolCall): string {
  const lines = Object.entries(parseJsonObject(call.arguments) ?? {}).map(([key, value]) => {
    const isPlainText = typeof value === "string" && /^\S(.*\S)?$/.test(value) && readValue(value) === value;
    return `${key}: ${isPlainText ? value : JSON.stringify(value)}`;
  });
  return [`<call>${call.name}`, ...lines].join("\n");
}

function describe({ name, description, parameters }: Tool): string {
  return [name, parameters && JSON.stringify(parameters), description].filter(Boolean).join(" ");
}

export function toolFormatOf(chatTemplate: string): ToolFormat {
  if (chatTemplate.includes("<tool_call>")) return hermes;
  return chatTemplate.includes("ipython") ? llama : plain;
}
