import type { Config } from "../core/config.ts";
import { sum } from "../core/lists.ts";
import type { Signal, Turn } from "../core/nouns.ts";

/** An answer that tells the model nothing that it did not know. */
const GO_AHEAD = /^(?:(?:yes|yeah|yep|y|ok|okay|sure|please|just|go ahead|go on|do it|continue|proceed)\b[\s,.!]*)+$/i;

/** A turn's signals, and what its calls show, reduced to what a reward depends on. */
export interface Evidence {
  /** The latest measure of how much of its edit survives. A rejection is 0. */
  kept: number | null;
  feedback: number[];
  followUp: Extract<Signal, { kind: "followUp" }>["verdict"] | null;
  fault: "invalidCall" | "truncated" | "stepLimit" | null;
  /** It had tools, and made no edit, while someone was watching. */
  noEdit: boolean;
  /** It asked, and the user's whole answer was to go ahead. */
  needlessQuestion: boolean;
  outputTokens: number;
}

export function evidenceOf(turn: Turn, { editTools }: Config["reward"]): Evidence {
  const { signals, calls } = turn;
  const survival = signals.findLast((signal) => signal.kind === "kept" || signal.kind === "rejected");
  const kept = survival ? (survival.kind === "kept" ? survival.share : 0) : null;
  const isEditTool = (name: string) => editTools.some((part) => name.toLowerCase().includes(part.toLowerCase()));
  const edited = kept !== null || calls.some((call) => !call.invalidCall && call.toolsCalled.some(isEditTool));
  const noEdit = turn.observed && !edited && calls.some((call) => call.toolsOffered);
  return {
    kept,
    feedback: signals.flatMap((signal) => (signal.kind === "feedback" ? signal.score : [])),
    followUp: signals.findLast((signal) => signal.kind === "followUp")?.verdict ?? null,
    fault: faultOf(turn),
    noEdit,
    needlessQuestion: noEdit && !!calls.at(-1)?.endsInQuestion && GO_AHEAD.test(turn.nextPrompt?.trim() ?? ""),
    outputTokens: sum(calls.map((call) => call.usage.output)),
  };
}

function faultOf({ calls, signals }: Turn): Evidence["fault"] {
  if (calls.some((call) => call.finish === "length")) return "truncated";
  if (calls.some((call) => call.invalidCall)) return "invalidCall";
  return signals.some((signal) => signal.kind === "stepLimit") ? "stepLimit" : null;
}
