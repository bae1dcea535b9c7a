import type { Acceptance } from './target.ts';

export interface Range {
  low: number;
  expected: number;
  high: number;
}

/** Student's t at 95%, by degrees of freedom from 1. */
const T_95 = [12.71, 4.3, 3.18, 2.78, 2.57, 2.45, 2.36, 2.31, 2.26, 2.23];

/** The total over `planned` conversations, with a 95% range, from a random sample of two or more of them. */
export function project(sample: readonly number[], planned: number): Range {
  const n = sample.length;
  const mean = sample.reduce((sum, value) => sum + value, 0) / n;
  const expected = mean * planned;
  if (n >= planned || mean === 0) return { low: expected, expected, high: expected };
  const variance = sample.reduce((sum, value) => sum + (value - mean) ** 2, 0) / (n - 1);
  // A few conversations can happen to be alike, but lengths in a real run vary by well over a third.
  const spread = Math.max(Math.sqrt(variance) / mean, 0.35);
  // As a factor, because costs are skewed and never negative.
  const factor = Math.exp((T_95[n - 2] ?? 2.1) * spread * Math.sqrt(1 / n - 1 / planned));
  return { low: expected / factor, expected, high: expected * factor };
}

/** The true share behind `hits` of `tries`, with its 95% range (Wilson's interval). */
export function shareRange(hits: number, tries: number): Range {
  const z2 = 1.96 ** 2;
  const middle = (hits + z2 / 2) / (tries + z2);
  const reach = (Math.sqrt(z2) / (tries + z2)) * Math.sqrt((hits * (tries - hits)) / tries + z2 / 4);
  return { low: Math.max(middle - reach, 0), expected: hits / tries, high: Math.min(middle + reach, 1) };
}

/** The conversations that it takes to get `target` rows at a sample's pass rate, up to the `planned` that there are. */
export function projectTarget(target: number, { checked, accepted }: Acceptance, planned: number): Range {
  const rate = shareRange(accepted, checked);
  const at = (share: number): number => Math.min(Math.ceil(target / share), planned);
  return { low: at(rate.high), expected: at(rate.expected), high: at(rate.low) };
}
