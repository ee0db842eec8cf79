import { range } from "../../core/lists.ts";
import type { CheckpointId } from "../types.ts";
import { TokenNode } from "./token-tree.ts";

/** Decides which tokens own the slots of the sampler's pool. Each checkpoint has a tree of its own. */
export class PrefixCache {
  private readonly roots = new Map<CheckpointId, TokenNode>();
  /** Least recently used first. A node always comes before its parent, so the first is a leaf. */
  private readonly byAge = new Set<TokenNode>();
  private readonly freeSlots: number[];

  constructor(readonly capacity: number) {
    this.freeSlots = range(capacity).reverse();
  }

  root(checkpoint: CheckpointId): TokenNode {
    const root = this.roots.get(checkpoint) ?? new TokenNode();
    this.roots.set(checkpoint, root);
    return root;
  }

  /** Marks a path from the root as the most recently used. */
  touch(path: TokenNode[]): void {
    for (const node of path.toReversed()) {
      this.byAge.delete(node);
      this.byAge.add(node);
    }
  }

  /** Extends a path that was touched lately, evicting old tokens for the room. Touch it again afterwards. */
  extend(tip: TokenNode, tokens: number[]): TokenNode[] {
    const added: TokenNode[] = [];
    for (const token of tokens) {
      const node = (added.at(-1) ?? tip).child(token);
      if (node.slot < 0) node.slot = this.freeSlots.pop() ?? this.evictOldest();
      // Held out of the order until it is touched, so that it cannot be evicted under its own children.
      this.byAge.delete(node);
      added.push(node);
    }
    return added;
  }

  private evictOldest(): number {
    const [oldest] = this.byAge;
    this.byAge.delete(oldest);
    oldest.parent?.children.delete(oldest.token);
    return oldest.slot;
  }
}
