import { randomBytes } from "node:crypto";
import { join } from "node:path";
import type { Connection } from "../core/client.ts";
import type { Config } from "../core/config.ts";
import { KeeprateError, messageOf } from "../core/errors.ts";
import { sha256 } from "../core/hash.ts";
import { readJsonLines } from "../core/json-lines.ts";
import type { Cycle } from "../core/nouns.ts";
import type { OnProgress } from "../core/progress.ts";
import { validate } from "../core/validation.ts";
import { EmbeddedEngine } from "../engines/embedded/engine.ts";
import { installModel, installRuntime } from "../engines/embedded/install.ts";
import { Renderer } from "../engines/renderer.ts";
import { Gateway } from "../gateway/gateway.ts";
import { localBackend } from "../gateway/local.ts";
import { upstreamBackend } from "../gateway/upstream.ts";
import { Loop } from "../loop/loop.ts";
import { taskSchema } from "../protocols/files.ts";
import { openLine } from "../releases/line.ts";
import { Store } from "../store/store.ts";
import { evaluator } from "../trials/evaluate.ts";
import { createApp } from "./app.ts";

/** How long calls under way may take to finish at shutdown. */
const GRACE_MS = 10_000;

export interface ServerOptions {
  home: string;
  config: Config;
  /** Becomes the admin key of a new data folder. */
  adminKey?: string;
  upstreamKey?: string;
  log(line: string): void;
  onProgress?: OnProgress;
  onCycle?(cycle: Cycle): void;
}

export interface Server {
  /** With a key that lasts as long as this server, for commands on the same machine. */
  connection: Connection;
  /** Set only if it was made just now. It cannot be read back later. */
  newAdminKey?: string;
  engine?: EmbeddedEngine;
  close(): Promise<void>;
}

export async function startServer(options: ServerOptions): Promise<Server> {
  const { home, config, log, onCycle = () => {} } = options;
  const gateTasks = config.gate.tasks ? readJsonLines(config.gate.tasks, (line) => validate(taskSchema, line)) : [];
  const store = await Store.open(home);
  let engine: EmbeddedEngine | undefined;
  try {
    const model = config.upstream ? undefined : await startModel(options);
    engine = model?.sampler;
    const backend = model
      ? localBackend(model, config.forceOnPolicy)
      : upstreamBackend(config.upstream as string, options.upstreamKey);
    await openLine(store, backend.model);

    const loop = model && new Loop({ store, config, model, gateTasks, onCycle, onError: log });
    const training = model && loop && { loop, evaluate: evaluator(store, model) };
    const gateway = new Gateway(store, backend);
    const localKey = newKey();
    const isValidKey = async (key: string) => sha256(key) === sha256(localKey) || store.keys.has(key);
    const app = createApp({ store, config, gateway, training, isValidKey, log });
    const url = await app.listen({ host: "127.0.0.1", port: config.port }).catch((error) => {
      throw new KeeprateError(`Cannot listen on port ${config.port}: ${messageOf(error)}. Choose another with --port.`);
    });
    const newAdminKey = await ensureAdminKey(store, options.adminKey);
    await loop?.start();

    async function close(): Promise<void> {
      const stopped = loop?.stop();
      const cutOff = setTimeout(() => app.server.closeAllConnections(), GRACE_MS);
      const closed = app.close();
      await gateway.idle();
      app.server.closeAllConnections();
      await closed;
      clearTimeout(cutOff);
      await engine?.close();
      await stopped;
      await store.close();
    }
    return { connection: { url, key: localKey }, newAdminKey, engine, close };
  } catch (error) {
    await engine?.close();
    await store.close();
    throw error;
  }
}

async function startModel({ home, config, log, onProgress }: ServerOptions) {
  if (!config.model) throw new KeeprateError("Say what to serve, with --model or --upstream, or in keeprate.yaml.");
  const { name, folder } = await installModel(config.model, onProgress);
  const renderer = new Renderer(folder);
  const engine = await EmbeddedEngine.start({
    name,
    folder,
    checkpointsFolder: join(home, "checkpoints"),
    runtimeFolder: await installRuntime(onProgress),
    onRestart: (reason) => log(`${reason} Starting it again.`),
  });
  return { name, renderer, sampler: engine, trainer: engine };
}

/** Returns the key if it had to be made up. */
async function ensureAdminKey(store: Store, given?: string): Promise<string | undefined> {
  if (!(await store.keys.isEmpty())) return undefined;
  const key = given || newKey();
  await store.keys.add(key);
  return given ? undefined : key;
}

function newKey(): string {
  return `kr_${randomBytes(20).toString("hex")}`;
}
