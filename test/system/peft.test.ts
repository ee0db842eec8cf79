// Needs a Python with bench/requirements.txt, named by PYTHON.
import { join } from "node:path";
import { execa } from "execa";
import { expect, onTestFinished, test } from "vitest";
import { EmbeddedEngine } from "../../src/engines/embedded/engine.ts";
import { installModel } from "../../src/engines/embedded/install.ts";
import { Renderer } from "../../src/engines/renderer.ts";
import { ARCHITECTURES, largestGap, REAL_MODEL, scratchFolder, tinyModel } from "../support/fixtures.ts";

const models = [...ARCHITECTURES.map((name) => [name, tinyModel(name)]), ["SmolLM2", REAL_MODEL]];

test.each(models)("PEFT loads an adapter trained on %s, and agrees with it", async (_name, source) => {
  const [model, checkpointsFolder] = [await installModel(source), scratchFolder()];
  const engine = await EmbeddedEngine.start({ ...model, checkpointsFolder });
  onTestFinished(() => engine.close());
  const text = "Rename size to width in `const area = size * height;`, and say what you changed.";
  const tokens = new Renderer(model.folder).render({ messages: [{ role: "user", text }], tools: [] });
  const sequence = { tokens, targets: [...tokens.keys()].slice(1), weigh: () => 1 };
  const settings = { learningRate: 1e-3, momentum: 0.9, weightDecay: 0, maxGradientNorm: 1, rank: 8 };
  await engine.step({ from: null, to: "first", batches: [[sequence]], settings });
  await engine.step({ from: "first", to: "second", batches: [[sequence]], settings });

  const command = ["bench/oracle.py", "score", model.folder, join(checkpointsFolder, "second"), JSON.stringify(tokens)];
  const theirs = JSON.parse((await execa(process.env.PYTHON ?? "python3", command)).stdout);
  expect(largestGap(await engine.score("second", [sequence]), theirs)).toBeLessThan(1e-4);
  expect(largestGap(await engine.score(null, [sequence]), theirs)).toBeGreaterThan(0.1);
});
