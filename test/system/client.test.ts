// The official client against the real command line, serving the real model.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { keeprate, serving } from "../support/cli.ts";
import { REAL_MODEL, scratchFolder } from "../support/fixtures.ts";
import { EDIT_TOOL, editCall } from "../support/servers.ts";
import { jsonLinesFile } from "../support/traffic.ts";

const home = scratchFolder();
let server;
beforeAll(async () => {
  writeFileSync(join(home, "keeprate.yaml"), "reward:\n  window: 0\n");
  server = await serving(home, ["--model", REAL_MODEL]);
});
afterAll(() => server.stop());

const ask = (name) => ({ role: "user", content: `Export this:\nconst ${name} = 1;` });
const request = { model: "any", tools: [EDIT_TOOL], max_tokens: 40, seed: 1 };

test("the model answers a question, and continues a text", async () => {
  const { message, finish_reason } = await server.chat("What is the capital of France?", { temperature: 0 });
  expect([message.content, finish_reason]).toEqual([expect.stringContaining("Paris"), "stop"]);
  const prompt = "one, two, three,";
  const { choices } = await server.openai.completions.create({ model: "any", prompt, temperature: 0, logprobs: 1 });
  expect(choices[0].text).toMatch(/^ four/);
  expect(choices[0].logprobs.tokens.join("")).toBe(choices[0].text);
});

test("taught by examples, it calls a tool, streamed or not, and the turn with its result is trained on", async () => {
  const names = [
    "size",
    "limit",
    "port",
    "depth",
    "count",
    "speed",
    "level",
    "width",
    "score",
    "delay",
    "index",
    "step",
  ];
  const examples = [...names, ...names.map((name) => `${name}Max`)].map((name) => ({
    messages: [ask(name), { role: "assistant", tool_calls: [editCall(`export const ${name} = 1;`)] }],
    tools: [EDIT_TOOL],
  }));
  expect((await keeprate(home, ["train", "--examples", jsonLinesFile(examples)])).exitCode).toBe(0);
  await keeprate(home, ["promote", "r1"]);

  const greedy = { ...request, messages: [ask("height")], temperature: 0 };
  const whole = await server.openai.chat.completions.create(greedy);
  const streamed = await server.openai.chat.completions.stream(greedy).finalChatCompletion();
  for (const { choices } of [whole, streamed]) {
    const { function: expected } = editCall("export const height = 1;");
    expect(choices[0]).toMatchObject({
      finish_reason: "tool_calls",
      message: { content: null, tool_calls: [{ function: expected }] },
    });
  }

  const forced = { ...request, tool_choice: { type: "function", function: { name: "edit" } } };
  for (const [name, score] of Object.entries({ rate: 1, span: 0 })) {
    const first = await server.chat(ask(name), forced);
    const result = { role: "tool", tool_call_id: first.message.tool_calls[0].id, content: "done" };
    const second = await server.chat([ask(name), first.message, result], request);
    expect(second.turn).toBe(first.turn);
    await server.api.post("/api/feedback", { turn: first.turn, score });
  }
  const { update } = JSON.parse((await keeprate(home, ["train", "--json"])).stdout);
  expect(update.turns).toBe(2);
  expect(update.mismatch).toBeLessThan(1e-4);
});
