import { KeeprateError, messageOf } from "./errors.ts";
import { readText } from "./files.ts";
import { parseJson } from "./validation.ts";

/** Reads a file with a JSON value on each line that is not blank. An error names its line. */
export function readJsonLines<T>(path: string, read: (value: unknown) => T): T[] {
  const items = readText(path)
    .split("\n")
    .flatMap((line, index) => {
      try {
        return line.trim() ? [read(parseJson(line))] : [];
      } catch (error) {
        throw new KeeprateError(`${path}:${index + 1}: ${messageOf(error)}`);
      }
    });
  if (items.length === 0) throw new KeeprateError(`${path} is empty.`);
  return items;
}
