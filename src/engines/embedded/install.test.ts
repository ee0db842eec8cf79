import { cpSync, readdirSync, readFileSync, rmSync, statSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, beforeEach, describe, expect, test, vi } from "vitest";
import { scratchFolder, tinyModel } from "../../../test/support/fixtures.ts";
import { mockServer } from "../../../test/support/servers.ts";
import { sha256 } from "../../core/hash.ts";
import { readArchitecture } from "./architecture.ts";
import { EmbeddedEngine } from "./engine.ts";
import { installModel } from "./install.ts";
import { planMemory } from "./memory.ts";

const SHARD = "model-00002-of-00003.safetensors";

function modelWith(changes = {}) {
  const folder = scratchFolder();
  cpSync(tinyModel("qwen2"), folder, { recursive: true });
  rmSync(join(folder, "adapter"), { recursive: true });
  const config = JSON.parse(readFileSync(join(folder, "config.json"), "utf8"));
  writeFileSync(join(folder, "config.json"), JSON.stringify({ ...config, ...changes }));
  return folder;
}

describe("from the hub", () => {
  let hub;
  let source;
  let send;
  const fetched = () => hub.requests.map(({ url }) => url.split("/").at(-1));

  beforeEach(async () => {
    source = modelWith();
    send = (response, _name, bytes) => response.end(bytes);
    hub = await mockServer((response, { url, headers }) => {
      const entry = (path) => {
        const [size, oid] = [statSync(join(source, path)).size, sha256(readFileSync(join(source, path)))];
        return { type: "file", path, size, oid, lfs: path.endsWith("safetensors") ? { oid, size } : undefined };
      };
      if (url.startsWith("/api/")) return response.end(JSON.stringify(readdirSync(source).map(entry)));
      const name = url.split("/").at(-1);
      response.statusCode = headers.range ? 206 : 200;
      send(response, name, readFileSync(join(source, name)).subarray(Number(headers.range?.match(/\d+/)[0] ?? 0)));
    });
    vi.stubEnv("HF_ENDPOINT", hub.url).stubEnv("XDG_CACHE_HOME", scratchFolder());
  });
  afterEach(() => {
    hub.close();
    vi.unstubAllEnvs();
  });

  test("a sharded model's download resumes where it was cut, and is not made twice", async () => {
    send = (response, name, bytes) => {
      if (name !== SHARD || response.statusCode === 206) return response.end(bytes);
      response.write(bytes.subarray(0, 5000));
      setTimeout(() => response.destroy(), 500);
    };
    const progress = [];
    const { folder } = await installModel("someone/tiny", (each) => progress.push(each));
    expect(readFileSync(join(folder, SHARD))).toEqual(readFileSync(join(source, SHARD)));
    expect(hub.requests.flatMap(({ headers }) => headers.range ?? [])).toEqual(["bytes=5000-"]);
    expect(progress.at(-1).done).toBe(progress.at(-1).total);

    hub.requests.length = 0;
    await installModel("someone/tiny");
    expect(hub.requests).toEqual([]);
  });

  test("a damaged file is never kept", async () => {
    send = (response, name, bytes) => response.end(name === SHARD ? bytes.reverse() : bytes);
    await expect(installModel("someone/tiny")).rejects.toThrow("does not match");
  });

  test("a model too large for memory is refused before its weights are fetched", async () => {
    source = modelWith({ hidden_size: 2 ** 20, intermediate_size: 2 ** 22 });
    await expect(installModel("someone/huge")).rejects.toThrow(/needs [\d.]+ GB of memory/);
    expect(fetched().slice(1)).toEqual(["config.json"]);
  });
});

test.each([
  [{ model_type: "gpt2" }, 'model_type is "gpt2"'],
  [{ rope_scaling: { type: "yarn" } }, '"yarn" rope scaling'],
  [{ use_sliding_window: true }, "sliding-window"],
  [{ quantization_config: { bits: 4 } }, "quantised"],
])("%o is refused with the reason", async (changes, reason) => {
  await expect(installModel(modelWith(changes))).rejects.toThrow(reason);
});

test("weights that are cut short, or of another shape, are refused with the reason", async () => {
  const start = (folder) => EmbeddedEngine.start({ name: "tiny", folder, checkpointsFolder: scratchFolder() });
  const cut = modelWith();
  truncateSync(join(cut, SHARD), 5000);
  await expect(start(cut)).rejects.toThrow("is cut short");
  await expect(start(modelWith({ intermediate_size: 64 }))).rejects.toThrow("config.json implies [64,32]");
});

test("Llama 3 rope scaling is read as Transformers 4 wrote it too", () => {
  const scaling = { rope_type: "llama3", factor: 32 };
  const model = readArchitecture(modelWith({ rope_parameters: undefined, rope_theta: 5e5, rope_scaling: scaling }));
  expect(model).toMatchObject({ ropeTheta: 5e5, llama3Scaling: { factor: 32 } });
});

test("the context shrinks to what memory holds", () => {
  const model = { ...readArchitecture(tinyModel()), maxPositions: 2 ** 30 };
  expect(planMemory(model, 2 ** 32).contextLength).toBeLessThan(planMemory(model, 2 ** 33).contextLength);
});
