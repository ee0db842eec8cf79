/** A token in the context of everything before it. Sequences that share a prefix share its nodes. */
export class TokenNode {
  readonly children = new Map<number, TokenNode>();
  readonly position: number;
  /** Where a pool holds this token's keys and values. */
  slot = -1;

  /** With no arguments, the root of a tree, which stands for the empty prefix. */
  constructor(
    readonly token = -1,
    readonly parent: TokenNode | null = null,
  ) {
    this.position = parent ? parent.position + 1 : -1;
  }

  /** The child for `token`, which is added if it is new. */
  child(token: number): TokenNode {
    const child = this.children.get(token) ?? new TokenNode(token, this);
    this.children.set(token, child);
    return child;
  }

  /** The nodes for the longest prefix of `tokens` that the tree already holds. */
  match(tokens: number[]): TokenNode[] {
    const path: TokenNode[] = [];
    for (const token of tokens) {
      const next = (path.at(-1) ?? this).children.get(token);
      if (!next) break;
      path.push(next);
    }
    return path;
  }

  /** Every node below this one, depth first, parents before their children. */
  descendants(): TokenNode[] {
    const order: TokenNode[] = [];
    const pending = [...this.children.values()];
    for (let node = pending.pop(); node; node = pending.pop()) {
      order.push(node);
      pending.push(...node.children.values());
    }
    return order;
  }
}

export interface Visibility {
  /** The ancestors of the rows that are not rows themselves. */
  past: TokenNode[];
  /** For each row, the columns that it sees. The past comes first, then the rows. */
  columns: number[][];
}

/** Works out what each token of a chunk may attend to: itself and its ancestors. */
export function visibility(rows: TokenNode[]): Visibility {
  const known = new Set(rows);
  const past: TokenNode[] = [];
  for (const row of rows) {
    for (let node = row.parent; node?.parent && !known.has(node); node = node.parent) {
      known.add(node);
      past.push(node);
    }
  }
  const columnOf = new Map([...past, ...rows].map((node, column) => [node, column]));
  const columns = rows.map((row) => {
    const seen: number[] = [];
    for (let node = row; node.parent; node = node.parent) seen.push(columnOf.get(node) as number);
    return seen;
  });
  return { past, columns };
}
