export type Experiment = (context: {
  seed: number;
  /** Scratch space, removed when the experiment ends. */
  folder: string;
  /** Skips a part that an interrupted run had finished. */
  once<T>(part: string, measure: () => Promise<T>): Promise<T>;
}) => Promise<{ figures: Record<string, number>; runs?: unknown[]; svg?: string }>;
