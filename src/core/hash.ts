import { hash, randomBytes } from "node:crypto";

export function sha256(data: string | Uint8Array): string {
  return hash("sha256", data);
}

/** A key for JSON content. Objects must be built with their properties in a fixed order. */
export function contentKey(...parts: unknown[]): string {
  return sha256(JSON.stringify(parts)).slice(0, 32);
}

export function newId(prefix: string): string {
  return `${prefix}_${randomBytes(10).toString("hex")}`;
}
