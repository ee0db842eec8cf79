import { writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { scratchFolder } from "../../test/support/fixtures.ts";
import { parseConfig, readConfig } from "./config.ts";

function file(text) {
  const path = join(scratchFolder(), "keeprate.yaml");
  writeFileSync(path, text);
  return path;
}

test.each(["", "# nothing yet\n", "reward:\ncycle:\n"])("%j gives the defaults", (text) => {
  expect(readConfig(file(text))).toEqual(parseConfig({}));
  expect(parseConfig({})).toMatchObject({ reward: { window: 3_600_000 }, cycle: { every: 18_000_000 } });
});

test("a file saved on Windows reads the same, with paths relative to it", () => {
  const path = file("\ufeffcycle:\r\n  every: 90 Minutes\r\ngate:\r\n  tasks: gate.jsonl\r\n");
  expect(readConfig(path)).toMatchObject({
    cycle: { every: 5_400_000 },
    gate: { tasks: join(dirname(path), "gate.jsonl") },
  });
});

test.each([
  ["port: 1\nreward:\n  windw: 1h", ":3: reward.windw: no such setting"],
  ["reward:\n  window: 60", ":2: reward.window: expected a duration with a unit"],
  ["reward:\n  window: soon", ":2: reward.window: expected a duration with a unit"],
  ["upstream: localhost:8000", ":1: upstream: expected an http or https URL"],
  ["port: 1\nport: 2", "Map keys must be unique"],
  ["model: a/b\nupstream: http://127.0.0.1:1/v1", "not both"],
])("%j is refused with the cause", (text, message) => {
  expect(() => readConfig(file(text))).toThrow(message);
});
