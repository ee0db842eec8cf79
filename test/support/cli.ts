import { once } from "node:events";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { execa } from "execa";
import { clientsFor, KEY } from "./servers.ts";

const MAIN = fileURLToPath(new URL("../../src/cli/main.ts", import.meta.url));

/** Runs the command line from source, in a process of its own. */
export function keeprate(home, args, env = {}) {
  const isolated = { KEEPRATE_HOME: home, KEEPRATE_URL: "", KEEPRATE_KEY: "", ...env };
  return execa(process.execPath, ["--import", "tsx", MAIN, ...args], { env: isolated, reject: false });
}

export async function serving(home, args, env = { KEEPRATE_KEY: KEY }) {
  const child = keeprate(home, ["serve", "--json", "--port", "0", ...args], env);
  const [line] = await once(createInterface(child.stdout), "line");
  const { url, key, error } = JSON.parse(line);
  if (error) throw new Error(error.message);
  const stop = (signal = "SIGTERM") => {
    child.kill(signal);
    return child;
  };
  return { ...clientsFor(url), key, stop };
}
