import { expect, test } from "vitest";
import { table } from "./terminal.ts";

test("a table lines up, and text in it cannot control the terminal", () => {
  expect(table(["id", "prompt"], [[1234, "a\u001b[2J\nb"]])).toBe("id    prompt\n1234  a [2J b");
});
