import { uniformFloat64 } from "pure-rand/distribution/uniformFloat64";
import { xoroshiro128plus } from "pure-rand/generator/xoroshiro128plus";
import { contentKey } from "./hash.ts";

/** Draws uniformly from [0, 1). */
export type Random = () => number;

export function seedFrom(...parts: unknown[]): number {
  return Number.parseInt(contentKey(...parts).slice(0, 7), 16);
}

export function seededRandom(...parts: unknown[]): Random {
  const generator = xoroshiro128plus(seedFrom(...parts));
  // This generator's first outputs follow its seed closely.
  generator.jump();
  return () => uniformFloat64(generator);
}

export function pick<T>(items: readonly T[], random: Random): T {
  return items[Math.floor(random() * items.length)];
}

export function shuffled<T>(items: readonly T[], random: Random): T[] {
  return items
    .map((item) => ({ item, rank: random() }))
    .sort((a, b) => a.rank - b.rank)
    .map(({ item }) => item);
}
