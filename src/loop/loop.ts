import { setTimeout as sleep } from "node:timers/promises";
import pLimit from "p-limit";
import { messageOf, RequestError } from "../core/errors.ts";
import type { Cycle, Method } from "../core/nouns.ts";
import type { Progress } from "../core/progress.ts";
import { beginCycle, type CycleContext, finishCycle, unfinishedCycle } from "./cycle.ts";
import { collect } from "./ledger.ts";

const [SHORTEST_POLL_MS, LONGEST_POLL_MS] = [250, 60_000];
/** How long the schedule waits after a broken cycle, unless it runs more often anyway. */
const RETRY_MS = 10 * 60_000;

export interface LoopOptions extends Omit<CycleContext, "onProgress"> {
  onCycle(cycle: Cycle): void;
  onError(message: string): void;
}

/** Decides when cycles run, and runs one at a time. */
export class Loop {
  /** The cycle that is running, and how far its current step has come. */
  current: { cycle: Cycle; progress: Progress | null } | null = null;
  private readonly context: CycleContext;
  private readonly inOrder = pLimit(1);
  private running: Promise<void> = Promise.resolve();
  private watching: Promise<void> = Promise.resolve();

  constructor(private readonly options: LoopOptions) {
    const onProgress = (progress: Progress) => {
      if (this.current) this.current.progress = progress;
    };
    this.context = { ...options, onProgress };
  }

  /** Resumes a cycle that was interrupted, and then follows the schedule. */
  async start(): Promise<void> {
    if (await unfinishedCycle(this.context)) await this.train("reinforce");
    if (this.options.config.cycle.automatic) this.watching = this.watch();
  }

  /** Starts a cycle, or resumes one that is unfinished, and returns without waiting for it. */
  train(method: Method): Promise<Cycle> {
    return this.inOrder(async () => {
      if (this.current) throw new RequestError(`Cycle ${this.current.cycle.id} is still running.`, { status: 409 });
      const cycle = (await unfinishedCycle(this.context)) ?? (await beginCycle(this.context, method));
      await this.options.store.cycles.save(cycle);
      this.current = { cycle, progress: null };
      this.running = finishCycle(this.context, cycle)
        .then(this.options.onCycle, (error) => this.options.onError(messageOf(error)))
        .finally(() => {
          this.current = null;
        });
      return cycle;
    });
  }

  /** Once the signal has aborted, settles when the step under way ends. */
  async idle(): Promise<void> {
    await this.watching;
    await this.running;
  }

  private async watch(): Promise<void> {
    const { cycle, reward } = this.options.config;
    const pause = Math.max(SHORTEST_POLL_MS, Math.min(LONGEST_POLL_MS, cycle.every, reward.window));
    const { signal } = this.options;
    while (await sleep(pause, true, { signal }).catch(() => false)) {
      try {
        if (!this.current && (await this.isDue())) await this.train("reinforce");
      } catch (error) {
        this.options.onError(messageOf(error));
      }
    }
  }

  private async isDue(): Promise<boolean> {
    const { store, config } = this.options;
    const { every, minTurns, enoughTurns } = config.cycle;
    const [last] = await store.cycles.recent(1);
    const elapsed = Date.now() - (last?.startedAt ?? (await store.releases.live()).createdAt);
    if (last?.outcome === "broken" && Date.now() - (last.endedAt ?? 0) < Math.min(every, RETRY_MS)) return false;
    if (await unfinishedCycle(this.context)) return true;
    const { taken } = await collect(store, config, "reinforce");
    return taken.length >= enoughTurns || (elapsed >= every && taken.length >= minTurns);
  }
}
