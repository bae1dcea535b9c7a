/** How a job with a `target` is doing, over all its runs. */
export interface Acceptance {
  /** Finished conversations, and those of them that pass every check for the release. */
  checked: number;
  accepted: number;
}

/** A run stops if fewer than this share of its conversations pass, once it has finished `MIN_CHECKED`. */
const MIN_PASS_RATE = 0.01;
const MIN_CHECKED = 100;

/**
 * How many conversations may be open on the way to `target`. It assumes the highest pass rate that the results so far
 * make plausible, so that the open ones are unlikely to yield more rows than are needed.
 */
export function openForTarget(target: number, { checked, accepted }: Acceptance): number {
  const highestRate = Math.min((accepted + 2 * Math.sqrt(accepted) + 3) / (checked + 1), 1);
  return Math.max(Math.floor((target - accepted) / highestRate), 0);
}

export function rejectsNearlyAll({ checked, accepted }: Acceptance): boolean {
  return checked >= MIN_CHECKED && accepted < MIN_PASS_RATE * checked;
}

/** The conversations that it is likely to take to reach `target` from here. */
export function conversationsToTarget(target: number, { checked, accepted }: Acceptance): number {
  return (Math.max(target - accepted, 0) * (checked + 1)) / (accepted + 1);
}
