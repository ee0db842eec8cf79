import { z } from "zod";
import { messageOf, RequestError } from "./errors.ts";

const MAX_DEPTH = 128;

/** Parses JSON from outside, and refuses nesting that later steps could not walk. */
export function parseJson(text: string): unknown {
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch (error) {
    throw new RequestError(`Not valid JSON: ${messageOf(error)}`);
  }
  let level = [value];
  for (let depth = 0; level.length > 0; depth++) {
    if (depth > MAX_DEPTH) throw new RequestError(`The JSON is nested more than ${MAX_DEPTH} levels deep.`);
    level = level.flatMap((item) => (typeof item === "object" && item !== null ? Object.values(item) : []));
  }
  return value;
}

/** Throws a `RequestError` that names the first field at fault, spelled like `messages[0].role`. */
export function validate<Schema extends z.ZodType>(schema: Schema, value: unknown): z.output<Schema> {
  const { data, error } = schema.safeParse(value);
  if (!error) return data;
  const [{ path, message }] = error.issues;
  const field = z.core.toDotPath(path);
  throw new RequestError(`${field || "body"}: ${message}`, { field: field || undefined });
}
