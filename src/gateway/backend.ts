import type { Conversation } from "../core/messages.ts";
import type { Reply } from "../core/nouns.ts";
import type { Precedent } from "../engines/renderer.ts";
import type { CheckpointId } from "../engines/types.ts";
import type { Protocol, WireRequest } from "../protocols/types.ts";

export interface Exchange {
  id: string;
  protocol: Protocol;
  request: WireRequest;
  /** The request as it arrived. */
  body: string;
  checkpoint: CheckpointId;
  precedent?: Precedent;
}

/** The way back to the client. */
export interface Outlet {
  /** Aborts when the client hangs up. */
  signal: AbortSignal;
  /** Nothing is sent until the first write, so an early failure can still be a plain HTTP error. */
  head(status: number, headers: Record<string, string | string[]>): void;
  /** Settles once the client can take more. It never fails. */
  write(text: string): Promise<void>;
}

export interface Answer {
  reply: Reply;
  /** The end of the response, held back until the call has been recorded. */
  tail: string;
}

export interface Accepted {
  /** What to record as asked. */
  conversation: Conversation;
  /** Throws if the engine or the upstream fails, but not if the client hangs up. */
  answer(outlet: Outlet): Promise<Answer>;
}

/** Whatever stands behind the gateway. */
export interface Backend {
  /** What its releases record as their model. */
  model: string;
  /** Throws a `RequestError` for a request that it cannot serve. */
  accept(exchange: Exchange): Accepted;
  /** The reply to `GET /v1/models`. */
  listModels(): Promise<{ status: number; body: string }>;
}
