import { readFileSync } from "node:fs";
import { KeeprateError, messageOf } from "./errors.ts";

/** Reads UTF-8, without the byte order mark that some editors add, and with one kind of line ending. */
export function readText(path: string): string {
  return new TextDecoder().decode(readFileSync(path)).replace(/\r\n?/g, "\n");
}

export function readJson<T = unknown>(path: string): T {
  try {
    return JSON.parse(readText(path));
  } catch (error) {
    throw new KeeprateError(`Cannot read ${path}: ${messageOf(error)}`);
  }
}
