import { hash, randomBytes } from "node:crypto";

export function sha256(data: string | Uint8Array): string {
  return hash("sha256", data);
}

const LONG_TEXT = 256;

/** A key for JSON content, whatever order its objects' properties are in. */
export function contentKey(...parts: unknown[]): string {
  return sha256(JSON.stringify(parts, canonical)).slice(0, 32);
}

function canonical(_key: string, value: unknown): unknown {
  // Hashing long text is several times quicker than escaping it.
  if (typeof value === "string" && value.length > LONG_TEXT) return { sha256: sha256(value) };
  if (typeof value !== "object" || value === null || Array.isArray(value)) return value;
  return Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)));
}

export function newId(prefix: string): string {
  return `${prefix}_${randomBytes(10).toString("hex")}`;
}
