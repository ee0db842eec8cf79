import fc from "fast-check";
import { expect, test } from "vitest";
import { ReplyReader } from "./reply-reader.ts";
import { toolFormatOf } from "./tool-formats.ts";

const FORMATS = { hermes: toolFormatOf("<tool_call>"), llama: toolFormatOf("ipython"), plain: toolFormatOf("") };

function read(format, pieces, stop = []) {
  const reader = new ReplyReader({ stop, reasons: true, toolFormat: FORMATS[format] });
  const deltas = pieces.map((piece) => reader.push(piece));
  const { delta, message, malformedCall } = reader.end();
  const streamed = (key) => [...deltas, delta].map((each) => each[key]).join("");
  expect([streamed("text"), streamed("reasoning")]).toEqual([message.text, message.reasoning ?? ""]);
  const calls = message.toolCalls?.map((call) => `${call.name}${call.arguments}`);
  return { text: message.text, reasoning: message.reasoning, calls, malformedCall };
}

const HERMES_CALL = '<tool_call>\n{"name": "f", "arguments": {"a": 1}}\n</tool_call>';

test.each([
  ["hermes", `On it.\n${HERMES_CALL}\n${HERMES_CALL}`, { text: "On it.", calls: ['f{"a":1}', 'f{"a":1}'] }],
  ["hermes", "<think>\nhm\n</think>\n\nDone. ", { reasoning: "hm", text: "Done. ", calls: undefined }],
  ["hermes", '<tool_call>{"name": "f"', { text: '<tool_call>{"name": "f"', malformedCall: true }],
  ["llama", '{"name": "f", "parameters": {"a": 1}}', { text: "", calls: ['f{"a":1}'] }],
  ["llama", 'Write {"name": "Ada"}', { text: 'Write {"name": "Ada"}', malformedCall: false }],
  ["plain", '<call>f\na: x = "y";\nb: [1]\n<call>g', { calls: ['f{"a":"x = \\"y\\";","b":[1]}', "g{}"] }],
  ["plain", "<call>f\nno key here", { calls: undefined, malformedCall: true }],
  ["plain", "Sure. <call>f\na: 1", { text: "Sure.", calls: ['f{"a":1}'] }],
])("%s reads %j", (format, text, expected) => {
  expect(read(format, [text])).toMatchObject(expected);
});

test("a call that was cut off is not handed over as a shorter one", () => {
  const reader = new ReplyReader({ stop: [], reasons: true, toolFormat: FORMATS.plain });
  reader.push("<call>run\ncommand: rm -r /tmp");
  expect(reader.end({ cutOff: true }).message).toEqual({ role: "assistant", text: "<call>run\ncommand: rm -r /tmp" });
});

test("the result does not depend on where the text is cut", () => {
  const fragments = [
    "<think>",
    "</think>",
    HERMES_CALL,
    "<call>f\na: 1",
    '{"name"',
    ": 1}",
    "<",
    " ",
    "\n",
    "a",
    "ST",
    "OP",
  ];
  const text = fc.array(fc.constantFrom(...fragments), { maxLength: 8 }).map((parts) => parts.join(""));
  const property = fc.property(fc.constantFrom(...Object.keys(FORMATS)), text, (format, whole) => {
    expect(read(format, [...whole], ["STOP"])).toEqual(read(format, [whole], ["STOP"]));
  });
  fc.assert(property, { numRuns: 2000 });
});
