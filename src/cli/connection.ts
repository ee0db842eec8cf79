// How commands find a server: by the environment, or else by the note that a local one leaves in the data folder.
import { existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Client, type Connection } from "../core/client.ts";
import { KeeprateError } from "../core/errors.ts";
import { readJson } from "../core/files.ts";
import { homeFolder } from "../core/folders.ts";

const notePath = () => join(homeFolder(), "connection.json");

export function localConnection(): Connection | undefined {
  return existsSync(notePath()) ? readJson<Connection>(notePath()) : undefined;
}

/** Returns the function that takes the note away again. */
export function announce(connection: Connection): () => void {
  mkdirSync(homeFolder(), { recursive: true, mode: 0o700 });
  writeFileSync(notePath(), JSON.stringify(connection), { mode: 0o600 });
  return () => {
    if (localConnection()?.key === connection.key) rmSync(notePath());
  };
}

export function connect(): Client {
  const local = localConnection();
  const url = process.env.KEEPRATE_URL || local?.url;
  if (!url) throw new KeeprateError("No server is running here. Start `keeprate serve`, or set KEEPRATE_URL.");
  // The local key goes to the local server only.
  const key = process.env.KEEPRATE_KEY || (url === local?.url ? local.key : undefined);
  if (!key) throw new KeeprateError(`Set KEEPRATE_KEY to a key for ${url}.`);
  return new Client({ url, key });
}
