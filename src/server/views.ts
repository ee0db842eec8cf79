import type { CycleView, ReleaseView, StatusView, TurnView } from "../core/api.ts";
import { groupBy, mean } from "../core/lists.ts";
import type { Cycle, Release } from "../core/nouns.ts";
import type { Loop } from "../loop/loop.ts";
import type { Account } from "../weights/accounting.ts";

export function turnView({ turn, evidence, reward, state, leftOut }: Account): TurnView {
  const { id, session, release, prompt, startedAt, trainedIn } = turn;
  const { kept, feedback, fault } = evidence;
  const scored = { reward: reward?.total ?? null, rewardParts: reward?.parts ?? null };
  const calls = turn.calls.length;
  return {
    id,
    session,
    release,
    prompt,
    startedAt,
    calls,
    kept,
    feedback,
    fault,
    ...scored,
    state,
    leftOut,
    trainedIn,
  };
}

export function releaseViews(releases: Release[], accounts: Account[]): ReleaseView[] {
  const served = groupBy(accounts, ({ turn }) => turn.release);
  return releases.map((release) => {
    const turns = served.get(release.id) ?? [];
    const shares = turns.flatMap(({ evidence }) => evidence.kept ?? []);
    return { ...release, turns: turns.length, measured: shares.length, keepRate: shares.length ? mean(shares) : null };
  });
}

export function cycleView(cycle: Cycle, loop?: Loop): CycleView {
  const progress = loop?.current?.cycle.id === cycle.id ? loop.current.progress : null;
  return { ...cycle, turns: cycle.turns.length, progress };
}

export function turnCounts(accounts: Account[]): Pick<StatusView, "turns" | "leftOut"> {
  const count = (labels: string[]) =>
    Object.fromEntries([...groupBy(labels, String)].map(([label, all]) => [label, all.length]));
  return {
    turns: { waiting: 0, ready: 0, trained: 0, leftOut: 0, ...count(accounts.map(({ state }) => state)) },
    leftOut: count(accounts.flatMap(({ leftOut }) => leftOut ?? [])),
  };
}
