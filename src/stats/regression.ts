import { Matrix, solve } from "ml-matrix";
import { mean, sum } from "../core/lists.ts";

export interface Observation {
  features: number[];
  value: number;
  fold: number;
}

/** Predicts each value by a ridge regression on the other folds, so that it never helps to predict itself. */
export function predictOutOfFold(observations: Observation[], penalty: number): number[] {
  const folds = [...new Set(observations.map(({ fold }) => fold))];
  const fitWithout = (left: number) =>
    fitRidge(
      observations.filter(({ fold }) => fold !== left),
      penalty,
    );
  const models = new Map(folds.map((fold) => [fold, fitWithout(fold)]));
  return observations.map(({ features, fold }) => models.get(fold)?.(features) as number);
}

/** The penalty shrinks predictions toward the mean. With no data they are zero. */
function fitRidge(observations: Observation[], penalty: number): (features: number[]) => number {
  if (observations.length === 0) return () => 0;
  const design = new Matrix(observations.map(({ features }) => features));
  const centre = design.mean("column");
  const transposed = design.subRowVector(centre).transpose();
  const average = mean(observations.map(({ value }) => value));
  const residuals = Matrix.columnVector(observations.map(({ value }) => value - average));
  const gram = transposed.mmul(design).add(Matrix.eye(design.columns, design.columns, penalty));
  const slopes = solve(gram, transposed.mmul(residuals)).getColumn(0);
  return (features) => average + sum(slopes.map((slope, index) => slope * (features[index] - centre[index])));
}

export function explainedVariance(values: number[], predictions: number[]): number {
  const average = mean(values);
  const total = sum(values.map((value) => (value - average) ** 2));
  return total < 1e-12 ? 0 : 1 - sum(values.map((value, index) => (value - predictions[index]) ** 2)) / total;
}
