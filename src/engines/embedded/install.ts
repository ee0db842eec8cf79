// Gets what the engine needs onto this machine: a model's files, and ONNX Runtime.
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join, resolve } from "node:path";
import { execa } from "execa";
import { KeeprateError, messageOf } from "../../core/errors.ts";
import { readJson } from "../../core/files.ts";
import { cacheFolder, PACKAGE_FOLDER } from "../../core/folders.ts";
import type { OnProgress } from "../../core/progress.ts";
import { HubModel } from "../hub.ts";
import { readArchitecture } from "./architecture.ts";
import { planMemory } from "./memory.ts";
import { SHARD_INDEX, SINGLE_FILE, weightFiles } from "./safetensors.ts";

const RUNTIME = "onnxruntime-node";
const HUB_ID = /^\w[\w.-]*\/\w[\w.-]*$/;
const COMPLETE = ".complete";

/** Refuses a model that the engine cannot run before any of its weights are downloaded. */
export async function installModel(
  idOrFolder: string,
  onProgress?: OnProgress,
): Promise<{ name: string; folder: string }> {
  if (existsSync(idOrFolder)) {
    const folder = resolve(idOrFolder);
    planMemory(readArchitecture(folder));
    return { name: folder, folder };
  }
  if (!HUB_ID.test(idOrFolder))
    throw new KeeprateError(`"${idOrFolder}" is neither a folder nor a hub id (owner/name).`);

  const folder = join(cacheFolder(), "models", idOrFolder);
  if (!existsSync(join(folder, COMPLETE))) {
    const hub = await HubModel.find(idOrFolder);
    await hub.download(["config.json"], folder);
    planMemory(readArchitecture(folder));
    const optional = ["generation_config.json", "chat_template.jinja"].filter((name) => hub.has(name));
    const weights = hub.has(SINGLE_FILE) || !hub.has(SHARD_INDEX) ? SINGLE_FILE : SHARD_INDEX;
    await hub.download(["tokenizer.json", "tokenizer_config.json", ...optional, weights], folder, onProgress);
    await hub.download(weightFiles(folder), folder, onProgress);
    writeFileSync(join(folder, COMPLETE), "");
  }
  return { name: idOrFolder, folder };
}

/**
 * ONNX Runtime is large, of no use behind an upstream, and has an install script that fails offline. So it is not a
 * dependency: the user's own npm fetches it on first use. Returns the folder that it is in, unless this package has it.
 */
export async function installRuntime(onProgress?: OnProgress): Promise<string | undefined> {
  const searched = createRequire(import.meta.url).resolve.paths(RUNTIME) ?? [];
  const manifest = readJson<{ devDependencies: Record<string, string> }>(join(PACKAGE_FOLDER, "package.json"));
  const version = manifest.devDependencies[RUNTIME];
  const nearby = searched.map((folder) => join(folder, RUNTIME, "package.json")).find(existsSync);
  if (nearby && readJson<{ version: string }>(nearby).version === version) return undefined;

  const folder = join(cacheFolder(), `${RUNTIME}-${version}`);
  if (!existsSync(join(folder, COMPLETE))) {
    const activity = "installing ONNX Runtime";
    onProgress?.({ activity, done: 0, total: 1 });
    mkdirSync(folder, { recursive: true });
    await execa("npm", ["install", "--ignore-scripts", "--prefix", folder, `${RUNTIME}@${version}`]).catch((error) => {
      throw new KeeprateError(`Could not install ONNX Runtime: ${messageOf(error)}`);
    });
    writeFileSync(join(folder, COMPLETE), "");
    onProgress?.({ activity, done: 1, total: 1 });
  }
  return folder;
}
