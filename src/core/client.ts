import { setTimeout as sleep } from "node:timers/promises";
import { Agent, request } from "undici";
import type { CycleView } from "./api.ts";
import { KeeprateError, messageOf } from "./errors.ts";
import type { Method } from "./nouns.ts";
import type { OnProgress } from "./progress.ts";

const POLL_MS = 200;
/** An evaluation answers only when it is done, however long that takes. */
const dispatcher = new Agent({ headersTimeout: 0 });

export interface Connection {
  url: string;
  key: string;
}

/** Talks to a Keeprate server over HTTP. */
export class Client {
  constructor(private readonly connection: Connection) {}

  async get<T>(path: string): Promise<T> {
    return (await this.send<T>("GET", path)).body;
  }

  async post<T>(path: string, body: object = {}): Promise<T> {
    return (await this.send<T>("POST", path, body)).body;
  }

  /** Runs a cycle to its end. */
  async train(method: Method, onProgress?: OnProgress): Promise<CycleView> {
    let cycle = await this.post<CycleView>("/api/cycles", { method });
    while (!cycle.outcome) {
      await sleep(POLL_MS);
      cycle = await this.get(`/api/cycles/${cycle.id}`);
      if (cycle.progress) onProgress?.(cycle.progress);
    }
    return cycle;
  }

  async send<T>(method: "GET" | "POST", path: string, body?: object): Promise<{ body: T; turn: string }> {
    const { url, key } = this.connection;
    const response = await request(url.replace(/(\/v1)?\/?$/, "") + path, {
      dispatcher,
      method,
      headers: { authorization: `Bearer ${key}`, "content-type": "application/json" },
      body: body && JSON.stringify(body),
    }).catch((error) => {
      throw new KeeprateError(`No answer from ${url} (${messageOf(error)}). Is \`keeprate serve\` running?`);
    });
    const json = (await response.body.json().catch(() => null)) as (T & { error?: Error }) | null;
    if (!json || response.statusCode >= 300) {
      throw new KeeprateError(json?.error?.message ?? `${url} answered ${response.statusCode}, and not as Keeprate.`);
    }
    return { body: json, turn: String(response.headers["x-keeprate-turn"]) };
  }
}
