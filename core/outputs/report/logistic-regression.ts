export interface Example {
  inputs: Float64Array;
  isPositive: boolean;
  weight: number;
}

const STEPS = 60;
const MOMENTUM = 0.85;
const L2_PENALTY = 0.02;

/**
 * Fits a logistic regression by gradient descent, and returns its scoring function. Each input must have a variance
 * of at most 1. There is no intercept, so the inputs must be centred and the two classes must weigh about the same.
 */
export function fitLogisticRegression(examples: readonly Example[]): (inputs: Float64Array) => number {
  const size = examples[0]?.inputs.length ?? 0;
  const totalWeight = examples.reduce((sum, { weight }) => sum + weight, 0);
  // The loss cannot curve more than a quarter for each input, so a step of this size does not overshoot.
  const stepSize = 4 / size;
  const coefficients = new Float64Array(size);
  const velocity = new Float64Array(size);
  const score = (inputs: Float64Array): number => {
    let sum = 0;
    for (let at = 0; at < size; at++) sum += (coefficients[at] as number) * (inputs[at] as number);
    return sum;
  };
  for (let step = 0; step < STEPS; step++) {
    const gradient = coefficients.map((coefficient) => L2_PENALTY * coefficient);
    for (const { inputs, isPositive, weight } of examples) {
      const error = ((1 / (1 + Math.exp(-score(inputs))) - Number(isPositive)) * weight) / totalWeight;
      for (let at = 0; at < size; at++) (gradient[at] as number) += error * (inputs[at] as number);
    }
    for (let at = 0; at < size; at++) {
      velocity[at] = MOMENTUM * (velocity[at] as number) - stepSize * (gradient[at] as number);
      (coefficients[at] as number) += velocity[at] as number;
    }
  }
  return score;
}
