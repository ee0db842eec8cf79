import { join } from "node:path";
import fc from "fast-check";
import Sqlite from "libsql";
import { expect, onTestFinished, test } from "vitest";
import { scratchFolder } from "../../test/support/fixtures.ts";
import { newId } from "../core/hash.ts";
import { range } from "../core/lists.ts";
import { Store } from "./store.ts";

async function openWithTurn(folder = scratchFolder()) {
  const store = await Store.open(folder);
  onTestFinished(() => store.close());
  await store.turns.enter({ session: "s", sessionName: null, turn: "t", release: null }, "a\0b");
  const add = async (call, parentId) => {
    const parent = parentId ? await store.calls.lineage(parentId) : null;
    const id = newId("call");
    await store.calls.add(
      { id, facts: {}, ...call },
      { turn: "t", parent, threadKey: "", renderKey: "", startedAt: 0 },
    );
    return id;
  };
  return { store, add };
}

test("a call reads back whole, whatever it shares with its parent", async () => {
  const { store, add } = await openWithTurn();
  const message = fc.constantFrom("a", "b", "\0", "\ud800é").map((text) => ({ role: "user", text }));
  const ids = fc.array(fc.nat(1), { minLength: 1 });
  const tokens = fc
    .record({ prompt: ids, sampled: ids })
    .map((each) => ({ ...each, logprobs: each.sampled.map((id) => -id - 0.1) }));
  const conversation = fc.record({ messages: fc.array(message), tools: fc.constantFrom([], [{ name: "edit" }]) });
  const call = fc.record({ conversation, reply: message, tokens: fc.option(tokens) });
  const property = fc.asyncProperty(fc.array(call, { maxLength: 6 }), async (chain) => {
    const stored = [];
    for (const each of chain) stored.push(await add(each, stored.at(-1)));
    for (const [index, id] of stored.entries()) {
      expect({ ...(await store.calls.text(id)), tokens: await store.calls.tokens(id) }).toEqual(chain[index]);
    }
  });
  await fc.assert(property, { numRuns: 25 });
});

test("a prompt reads back whole", async () => {
  const { store } = await openWithTurn();
  expect((await store.turns.list())[0].prompt).toBe("a\0b");
});

test("a session takes room in proportion to its length, though every call repeats it", async () => {
  const folder = scratchFolder();
  const { add } = await openWithTurn(folder);
  const reader = new Sqlite(join(folder, "keeprate.db"));
  const size = () =>
    reader
      .prepare("SELECT (SELECT sum(length(content)) FROM calls) + (SELECT sum(length(deflated)) FROM blobs) n")
      .get().n;
  const [messages, sizes] = [[], []];
  let parent;
  for (const step of range(60)) {
    messages.push({ role: "user", text: newId("text") });
    const reply = { role: "assistant", text: newId("text") };
    const tokens = { prompt: range(100 * step + 99).map((id) => id % 100), sampled: [99], logprobs: [-1] };
    parent = await add({ conversation: { messages, tools: [] }, reply, tokens }, parent);
    messages.push(reply);
    sizes.push(size());
  }
  expect(sizes[59] / sizes[29]).toBeLessThan(2.1);
});

test("a store from a newer version is refused", async () => {
  const folder = scratchFolder();
  await (await Store.open(folder)).close();
  new Sqlite(join(folder, "keeprate.db")).exec("INSERT INTO kysely_migration VALUES ('9999-future', '9999-01-01')");
  await expect(Store.open(folder)).rejects.toThrow("newer Keeprate");
});
