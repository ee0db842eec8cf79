import { once } from "node:events";
import type { ServerResponse } from "node:http";
import { describeError, event } from "../protocols/openai.ts";
import type { Outlet } from "./backend.ts";

export function outletFor(response: ServerResponse): Outlet {
  const hangUp = new AbortController();
  if (response.closed) hangUp.abort();
  response.once("close", () => hangUp.abort());
  let draining: Promise<unknown> | null = null;
  return {
    signal: hangUp.signal,
    head(status, headers) {
      response.statusCode = status;
      for (const [name, value] of Object.entries(headers)) response.setHeader(name, value);
    },
    async write(text) {
      if (response.write(text)) return;
      draining ??= once(response, "drain", { signal: hangUp.signal }).catch(() => {});
      await draining;
      draining = null;
    },
  };
}

/** Ends a response with an error: as an event if a stream has begun, and otherwise with its status. */
export function endWithError(response: ServerResponse, error: unknown): void {
  const { status, body } = describeError(error);
  if (response.headersSent) response.end(event(body));
  else response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
}
