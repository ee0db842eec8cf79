import { newId } from "../core/hash.ts";
import type { Message } from "../core/messages.ts";
import type { ToolFormat } from "./tool-formats.ts";

export const THINK = "<think>";
const END_THINK = "</think>";

export interface ReplyGrammar {
  /** Text at which the reply ends. It is not part of the reply. */
  stop: string[];
  /** Whether a leading think block is reasoning. */
  reasons: boolean;
  /** Null when no tool may be called. */
  toolFormat: ToolFormat | null;
}

export interface ReplyDelta {
  text: string;
  reasoning: string;
}

/** Reads a model's text, as it arrives, into a message. The deltas always add up to the final message. */
export class ReplyReader {
  /** Whether a stop string has been met. */
  stopped = false;
  private raw = "";
  private shown: ReplyDelta = { text: "", reasoning: "" };

  constructor(private readonly grammar: ReplyGrammar) {}

  push(text: string): ReplyDelta {
    if (!this.stopped) this.raw += text;
    const stops = this.grammar.stop.map((stop) => this.raw.indexOf(stop)).filter((index) => index >= 0);
    if (stops.length > 0) [this.raw, this.stopped] = [this.raw.slice(0, Math.min(...stops)), true];
    return this.advance(this.sections(false));
  }

  /** Calls that cannot be read stay in the text. So do those that were cut off, which might read as a shorter edit. */
  end({ cutOff = false } = {}): { delta: ReplyDelta; message: Message; malformedCall: boolean } {
    const { reasoning, text, answer, calls } = this.sections(true);
    const parsed = calls === "" ? [] : cutOff ? null : this.grammar.toolFormat?.parse(calls);
    const message: Message = { role: "assistant", text: parsed ? text : answer };
    if (reasoning) message.reasoning = reasoning;
    if (parsed?.length) {
      message.toolCalls = parsed.map((call) => ({
        ...call,
        id: newId("call"),
        arguments: JSON.stringify(call.arguments),
      }));
    }
    return { delta: this.advance({ text: message.text, reasoning }), message, malformedCall: !parsed };
  }

  private advance({ text, reasoning }: ReplyDelta): ReplyDelta {
    const delta = { text: text.slice(this.shown.text.length), reasoning: reasoning.slice(this.shown.reasoning.length) };
    this.shown = { text: this.shown.text + delta.text, reasoning: this.shown.reasoning + delta.reasoning };
    return delta;
  }

  private sections(final: boolean): ReplyDelta & { answer: string; calls: string } {
    const { stop, reasons, toolFormat } = this.grammar;
    /** Leaves out an ending that may yet grow into one of `markers`. */
    const settled = (text: string, markers: string[]) => (final ? text : withoutPartial(text, markers));
    let [reasoning, answer] = ["", settled(this.raw, stop)];

    if (reasons && answer.startsWith(THINK)) {
      const [thought, ...rest] = answer.slice(THINK.length).split(END_THINK);
      reasoning = (rest.length > 0 ? thought : settled(thought, [END_THINK])).trim();
      answer = rest.join(END_THINK).trimStart();
    } else if (reasons && settled(answer, [THINK]) === "") {
      answer = "";
    }
    if (!toolFormat) return { reasoning, answer, text: answer, calls: "" };

    const start = answer.indexOf(toolFormat.marker);
    const text = answer.slice(0, start).trimEnd();
    if (start >= 0 && (text === "" || !toolFormat.startsReply)) {
      return { reasoning, answer, text, calls: answer.slice(start) };
    }
    return { reasoning, answer, text: final ? answer : settled(answer, [toolFormat.marker]).trimEnd(), calls: "" };
  }
}

function withoutPartial(text: string, markers: string[]): string {
  const longest = Math.max(0, ...markers.map((marker) => marker.length));
  for (let start = Math.max(0, text.length - longest + 1); start < text.length; start++) {
    if (markers.some((marker) => marker.startsWith(text.slice(start)))) return text.slice(0, start);
  }
  return text;
}
