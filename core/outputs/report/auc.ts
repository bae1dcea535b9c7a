export interface Observation {
  /** Observations of one conversation resemble each other, so they count as one draw when the error is estimated. */
  conversation: string;
  isPositive: boolean;
  weight: number;
}

/** One observation, and the weighted share of the other class that a score ranks correctly against it. */
export type Placement = [observation: Observation, correctShare: number];

export const totalWeight = (observations: readonly Observation[]): number =>
  observations.reduce((sum, { weight }) => sum + weight, 0);

/** Ranks observations by a score that should be higher for positives. A tie is half correct. */
export function placementsBy<T extends Observation>(
  observations: readonly T[],
  score: (item: T) => number,
): Placement[] {
  const positives = totalWeight(observations.filter(({ isPositive }) => isPositive));
  const negatives = totalWeight(observations.filter(({ isPositive }) => !isPositive));
  if (positives === 0 || negatives === 0) return [];
  const placements: Placement[] = [];
  let positivesBelow = 0;
  let negativesBelow = 0;
  for (const [, tied] of [...Map.groupBy(observations, score)].toSorted(([a], [b]) => a - b)) {
    const tiedPositives = totalWeight(tied.filter(({ isPositive }) => isPositive));
    const tiedNegatives = totalWeight(tied.filter(({ isPositive }) => !isPositive));
    const ofPositive = (negativesBelow + tiedNegatives / 2) / negatives;
    const ofNegative = 1 - (positivesBelow + tiedPositives / 2) / positives;
    for (const item of tied) placements.push([item, item.isPositive ? ofPositive : ofNegative]);
    positivesBelow += tiedPositives;
    negativesBelow += tiedNegatives;
  }
  return placements;
}

/** The area under the ROC curve, and its variance by DeLong's method with each conversation as a cluster. */
export function aucOf(placements: readonly Placement[]): { auc: number; variance: number } {
  let auc = 0;
  let variance = 0;
  for (const side of Map.groupBy(placements, ([{ isPositive }]) => isPositive).values()) {
    const total = totalWeight(side.map(([observation]) => observation));
    const mean = side.reduce((sum, [{ weight }, share]) => sum + weight * share, 0) / total;
    auc += mean / 2;
    for (const cluster of Map.groupBy(side, ([{ conversation }]) => conversation).values()) {
      variance += (cluster.reduce((sum, [{ weight }, share]) => sum + weight * (share - mean), 0) / total) ** 2;
    }
  }
  return { auc, variance };
}

/** Wilson's 95% range for a share that was measured on `draws` independent draws. It stays inside 0 to 1. */
export function wilsonRange(share: number, draws: number): [low: number, high: number] {
  const pull = 1.96 ** 2 / draws;
  const centre = (share + pull / 2) / (1 + pull);
  const margin = Math.sqrt(pull * Math.max(0, share * (1 - share)) + pull ** 2 / 4) / (1 + pull);
  return [Math.max(0, centre - margin), Math.min(1, centre + margin)];
}
