// The official client against the real server and engine, on a tiny model.
import OpenAI from "openai";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { collect, largestGap } from "../../test/support/fixtures.ts";
import { EDIT_TOOL, placeOf, testServer } from "../../test/support/servers.ts";
import { range } from "../core/lists.ts";

let server;
beforeAll(async () => {
  server = await testServer();
});
afterAll(() => server.close());

const hello = { model: "any", messages: [{ role: "user", content: "hello" }], max_tokens: 24, seed: 7 };

describe("replies", () => {
  test("a stream adds up to the whole reply, with a log-probability for every token", async () => {
    const request = { ...hello, logprobs: true, top_logprobs: 3 };
    const whole = await server.openai.chat.completions.create(request);
    const stream = server.openai.chat.completions.stream({ ...request, stream_options: { include_usage: true } });
    const streamed = await stream.finalChatCompletion();

    expect(streamed.choices[0].message.content).toBe(whole.choices[0].message.content);
    expect(streamed.usage).toEqual(whole.usage);
    const { content } = whole.choices[0].logprobs;
    expect(content).toHaveLength(whole.usage.completion_tokens);
    expect(content[0].top_logprobs).toHaveLength(3);
    expect(streamed.choices[0].logprobs.content.map(({ token }) => token)).toEqual(content.map(({ token }) => token));
  });

  test("/v1/completions gives the trainer's log-probabilities, streamed or not", async () => {
    const request = { model: "any", prompt: [40, 41, 42], max_tokens: 1, temperature: 0, logprobs: 2 };
    const [{ logprobs }] = (await server.openai.completions.create(request)).choices;
    const candidates = range(288).map((id) => ({ tokens: [...request.prompt, id], targets: [3] }));
    const best = (await server.engine.score(null, candidates)).flat().sort((a, b) => b - a);
    expect(largestGap(logprobs.token_logprobs, [best[0]])).toBeLessThan(1e-4);

    const [first] = await collect(await server.openai.completions.create({ ...request, stream: true }));
    expect(first.choices[0].logprobs.tokens).toEqual(logprobs.tokens);
  });

  test("a stop string ends the reply and is left out of it", async () => {
    const { content } = (await server.chat("hello", hello)).message;
    const stop = content.slice(6).match(/[a-z]/i)[0];
    const stopped = await server.chat("hello", { ...hello, stop });
    expect(stopped).toMatchObject({ finish_reason: "stop", message: { content: content.split(stop)[0] } });
  });

  test("models are listed", async () => {
    expect((await server.openai.models.list()).data[0].id).toMatch(/llama$/);
  });
});

describe("recording", () => {
  test("a truncated turn is a negative, and feedback with an id counts once", async () => {
    const { turn, finish_reason } = await server.chat("count me", { max_tokens: 2, seed: 1 });
    const send = (score, id) => server.api.post("/api/feedback", { turn, score, id });
    expect([await send(1, "a"), await send(1, "a"), await send(0.5)].map((each) => each.recorded)).toEqual([
      true,
      false,
      true,
    ]);
    expect(finish_reason).toBe("length");
    const view = await server.turn(turn);
    expect(view).toMatchObject({
      prompt: "count me",
      calls: 1,
      feedback: [1, 0.5],
      fault: "truncated",
      state: "waiting",
    });
    expect(view.reward).toBeLessThan(0);
  });

  test.each([{ temperature: 0.7 }, { top_p: 0.9 }])("%o is served as asked, and left out", async (sampling) => {
    const { turn } = await server.chat("hello", { max_tokens: 2, ...sampling });
    expect((await server.turn(turn)).leftOut).toBe("off-policy");
  });

  test("a call that cannot be read reaches the client as text, and is a fault", async () => {
    const request = { tools: [EDIT_TOOL], tool_choice: "required", seed: 2 };
    const { turn, message } = await server.chat("edit", { ...request, stop: [..."BCDEFGHIJK"] });
    expect(message.content).toMatch(/^<tool_call>/);
    expect((await server.turn(turn)).fault).toBe("invalidCall");
  });

  test("a client that hangs up stops the sampling, and its call is kept", async () => {
    const hangUp = new AbortController();
    const body = { ...hello, max_tokens: 900, temperature: 0, stream: true };
    const { turn } = placeOf(await server.post("/v1/chat/completions", body, { signal: hangUp.signal }));
    hangUp.abort();
    await vi.waitFor(async () => expect((await server.turn(turn)).calls).toBe(1), 10_000);
    expect((await server.turn(turn)).fault).toBeNull();
  });
});

describe("refusals", () => {
  test.each([
    ["messages", { messages: [] }],
    ["messages[0].role", { messages: [{ role: "robot", content: "hi" }] }],
    ["messages[0].content", { messages: [{ role: "user", content: 5 }] }],
    ["messages[0].tool_call_id", { messages: [{ role: "tool", content: "done" }] }],
    ["messages", { messages: [{ role: "user", content: [{ type: "image_url", image_url: { url: "data:," } }] }] }],
    ["temperature", { temperature: 3 }],
    ["max_tokens", { max_tokens: 0 }],
    ["tools[0].function.name", { tools: [{ type: "function", function: {} }] }],
    ["tool_choice", { tools: [EDIT_TOOL], tool_choice: { type: "function", function: { name: "absent" } } }],
    ["n", { n: 2 }],
    ["response_format", { response_format: { type: "json_object" } }],
  ])("a bad %s is named, and makes no turn", async (param, change) => {
    const before = await server.api.get("/api/turns");
    const error = await server.openai.chat.completions.create({ ...hello, ...change }).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(OpenAI.BadRequestError);
    expect(error).toMatchObject({ param, type: "invalid_request_error", message: expect.stringContaining(param) });
    expect(await server.api.get("/api/turns")).toHaveLength(before.length);
  });

  test.each([2_000, 5_000_000])("a prompt of %i characters is too long", async (length) => {
    await expect(server.chat("?".repeat(length))).rejects.toMatchObject({
      status: 400,
      code: "context_length_exceeded",
    });
  });

  test.each([
    ["/v1/chat/completions", "{oops", 400, /Not valid JSON/],
    ["/v1/chat/completions", `${"[".repeat(100_000)}${"]".repeat(100_000)}`, 400, /nested/],
    ["/v1/completions", { prompt: [9999] }, 400, /no token 9999/],
    ["/v1/completions", { prompt: "" }, 400, /prompt: it is empty/],
    ["/api/feedback", { turn: "absent", score: 1 }, 404, /no turn absent/],
    ["/api/feedback", { turn: "absent", score: 2 }, 400, /^score/],
    ["/api/signals", { turn: "absent", kind: "kept" }, 400, /^share/],
    ["/api/releases/r9/promote", {}, 404, /no release r9/],
    ["/api/cycles", {}, 409, /0 ready, and \d+ waiting/],
    ["/v1/embeddings", {}, 404, /no route/],
  ])("case %#: %s explains itself", async (path, body, status, message) => {
    const response = await server.post(path, body);
    expect([response.status, (await response.json()).error.message]).toEqual([status, expect.stringMatching(message)]);
  });

  test("every route but /healthz needs a key", async () => {
    const status = async (path, headers = {}) => (await fetch(server.url + path, { headers })).status;
    expect(await status("/healthz")).toBe(200);
    for (const path of ["/v1/models", "/api/turns", "/nowhere"]) {
      expect([await status(path), await status(path, { authorization: "Bearer wrong" })]).toEqual([401, 401]);
    }
    const stranger = server.openai.withOptions({ apiKey: "wrong" });
    await expect(stranger.chat.completions.create(hello)).rejects.toBeInstanceOf(OpenAI.AuthenticationError);
  });
});

test("when the engine dies, its call fails without blame, and it comes back by itself", async () => {
  const { pid } = server.engine;
  const request = { ...hello, max_tokens: 900, temperature: 0, stream: true };
  const { data, response } = await server.openai.chat.completions.create(request).withResponse();
  process.kill(pid, "SIGKILL");
  await expect(collect(data)).rejects.toThrow("The engine stopped (SIGKILL)");
  expect(await server.turn(placeOf(response).turn)).toMatchObject({ leftOut: "infrastructure-fault", reward: null });

  await vi.waitFor(() => expect(server.engine.pid).not.toBe(pid));
  expect((await server.chat("again", { max_tokens: 1 })).usage.completion_tokens).toBe(1);
  expect(server.logged).toEqual(["The engine stopped (SIGKILL). Starting it again."]);
});

test("a call under way at shutdown is finished and recorded", async () => {
  const closing = await testServer();
  const request = { ...hello, max_tokens: 200, temperature: 0, stream: true };
  const { data, response } = await closing.openai.chat.completions.create(request).withResponse();
  const [chunks] = await Promise.all([collect(data), closing.close()]);
  expect(chunks.at(-1).choices[0].finish_reason).toBe("length");

  const reopened = await testServer({}, { home: closing.home });
  expect(await reopened.turn(placeOf(response).turn).finally(reopened.close)).toMatchObject({ calls: 1 });
});
