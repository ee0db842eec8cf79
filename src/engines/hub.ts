import { createHash } from "node:crypto";
import { createReadStream, createWriteStream, existsSync, mkdirSync, renameSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { type ListFileEntry, listFiles } from "@huggingface/hub";
import pRetry from "p-retry";
import { KeeprateError, messageOf } from "../core/errors.ts";
import type { OnProgress } from "../core/progress.ts";

const RETRIES = 4;

/** A model's files on the Hugging Face hub, or on the mirror that `HF_ENDPOINT` names. */
export class HubModel {
  private constructor(
    private readonly id: string,
    private readonly files: Map<string, ListFileEntry>,
  ) {}

  static async find(id: string): Promise<HubModel> {
    const files = new Map<string, ListFileEntry>();
    try {
      for await (const file of listFiles({ repo: id, hubUrl: hubUrl(), accessToken: process.env.HF_TOKEN })) {
        // The name becomes a path here, so it must be a plain one.
        if (file.type === "file" && /^\w[\w.-]*$/.test(file.path)) files.set(file.path, file);
      }
    } catch (error) {
      throw new KeeprateError(`"${id}" is not a folder, and the hub did not list it: ${messageOf(error)}`);
    }
    return new HubModel(id, files);
  }

  has(name: string): boolean {
    return this.files.has(name);
  }

  /** Skips files that are already there, and continues one that was cut off. */
  async download(names: string[], folder: string, onProgress?: OnProgress): Promise<void> {
    mkdirSync(folder, { recursive: true });
    for (const name of names) {
      const file = this.files.get(name);
      if (!file) throw new KeeprateError(`${this.id} has no ${name}, which the embedded engine needs.`);
      if (existsSync(join(folder, name))) continue;
      await pRetry(() => this.fetchFile(file, folder, onProgress), {
        retries: RETRIES,
        minTimeout: 200,
        shouldRetry: (error) => !(error instanceof KeeprateError),
      }).catch((error) => {
        throw new KeeprateError(`Could not download ${name} of ${this.id}: ${messageOf(error)}`);
      });
    }
  }

  private async fetchFile(file: ListFileEntry, folder: string, onProgress?: OnProgress): Promise<void> {
    // Named for the file's version, so that a piece of an older one is never continued.
    const partial = join(folder, `${file.path}.${encodeURIComponent(file.oid ?? "")}.partial`);
    const held = statSync(partial, { throwIfNoEntry: false })?.size ?? 0;
    if (held < file.size) {
      const token = process.env.HF_TOKEN;
      const response = await fetch(`${hubUrl()}/${this.id}/resolve/main/${file.path}`, {
        headers: { ...(held > 0 && { range: `bytes=${held}-` }), ...(token && { authorization: `Bearer ${token}` }) },
      });
      if (response.status === 401 || response.status === 403) throw new KeeprateError("it needs a token in HF_TOKEN.");
      if (!response.ok || !response.body) throw new Error(`the hub answered ${response.status}.`);

      const resumed = response.status === 206;
      let done = resumed ? held : 0;
      const counted = async function* (body: AsyncIterable<Uint8Array>) {
        for await (const bytes of body) {
          done += bytes.length;
          if (file.lfs) onProgress?.({ activity: `downloading ${file.path}`, done, total: file.size });
          yield bytes;
        }
      };
      await pipeline(counted(response.body), createWriteStream(partial, { flags: resumed ? "a" : "w", flush: true }));
    }
    if (statSync(partial).size !== file.size || (file.lfs && (await sha256OfFile(partial)) !== file.lfs.oid)) {
      rmSync(partial);
      throw new Error("what arrived does not match the hub's listing.");
    }
    renameSync(partial, join(folder, file.path));
  }
}

function hubUrl(): string {
  return (process.env.HF_ENDPOINT || "https://huggingface.co").replace(/\/$/, "");
}

async function sha256OfFile(path: string): Promise<string> {
  const hash = createHash("sha256");
  await pipeline(createReadStream(path), hash);
  return hash.digest("hex");
}
