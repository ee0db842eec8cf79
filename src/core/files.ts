import { readFileSync } from "node:fs";
import { KeeprateError, messageOf } from "./errors.ts";

/** Reads UTF-8, without the byte order mark that some editors add. */
export function readText(path: string): string {
  return new TextDecoder().decode(readFileSync(path));
}

export function readJson<T = unknown>(path: string): T {
  try {
    return JSON.parse(readText(path));
  } catch (error) {
    throw new KeeprateError(`Cannot read ${path}: ${messageOf(error)}`);
  }
}
