export interface Progress {
  activity: string;
  done: number;
  total: number;
}

export type OnProgress = (progress: Progress) => void;
