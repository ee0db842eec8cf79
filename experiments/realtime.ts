// Does the loop learn, and is it the rewards that teach? Runs the demo on three seeds, and once more on the first
// with each cycle's rewards shuffled among its turns.
import { join } from "node:path";
import { execa } from "execa";
import type { DemoSummary } from "../src/cli/demo.ts";
import { PACKAGE_FOLDER } from "../src/core/folders.ts";
import { mean, range } from "../src/core/lists.ts";
import { drawRates } from "./chart.ts";
import type { Experiment } from "./experiment.ts";

const SEEDS = 3;

export const realtime: Experiment = async ({ seed, folder, once }) => {
  async function demo(label: string, flags: string[]) {
    const summary = await once(label, async (): Promise<DemoSummary> => {
      console.error(`\n${label}`);
      const main = join(PACKAGE_FOLDER, "src", "cli", "main.ts");
      const options = { node: true, env: { KEEPRATE_HOME: folder }, stderr: "inherit" } as const;
      return JSON.parse((await execa(main, ["demo", "--json", ...flags], options)).stdout);
    });
    return { label, gain: summary.figures.after - summary.figures.before, ...summary };
  }

  const runs = [];
  for (const offset of range(SEEDS)) runs.push(await demo(`seed ${seed + offset}`, ["--seed", `${seed + offset}`]));
  const control = await demo("shuffled rewards", ["--seed", `${seed}`, "--shuffle-rewards"]);

  const gains = runs.map(({ gain }) => gain);
  const curves = [...runs, control].map((run) => ({
    label: run.label,
    rates: run.rounds.map(({ keepRate }) => keepRate),
    dashed: run === control,
  }));
  return {
    figures: { gain: mean(gains), worstGain: Math.min(...gains), controlGain: control.gain },
    runs: [...runs, control],
    svg: drawRates("Keep rate of simulated developers", "RL cycles", curves),
  };
};
