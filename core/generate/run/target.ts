/** How a job with a `target` is doing, over all its runs. */
export interface Acceptance {
  /** Finished conversations, and those of them that pass every check for the release. */
  checked: number;
  accepted: number;
}

/** A run stops once it has finished this many conversations for each one that passed, and this many more. */
const MAX_CHECKED_PER_ROW = 100;
/** The most conversations that are made in vain, as a share of those that the target takes. */
const MAX_SURPLUS = 0.1;
/** Spare conversations, as a share of the rejected ones. They save a long run from making its last rows one by one. */
const SPARE_SHARE = 0.01;

/** How many conversations may be open on the way to `target`. */
export function openForTarget(target: number, { checked, accepted }: Acceptance): number {
  const missing = target - accepted;
  if (missing <= 0) return 0;
  // With the highest pass rate that is still plausible, the open conversations seldom yield more rows than are missing.
  const highestRate = Math.min((accepted + 2 * Math.sqrt(accepted) + 3) / (checked + 1), 1);
  const likelyNeeded = missing / highestRate + SPARE_SHARE * (checked - accepted);
  // Even if every conversation passes from now on, the target takes `checked + missing`. So this limit needs no estimate.
  const withinSurplus = missing + MAX_SURPLUS * (checked + missing);
  return Math.floor(Math.min(likelyNeeded, withinSurplus));
}

/** Whether the pass rate is under 1%, with one row's benefit of the doubt, so that an unlucky start does not stop a run. */
export function rejectsNearlyAll({ checked, accepted }: Acceptance): boolean {
  return checked >= MAX_CHECKED_PER_ROW * (accepted + 1);
}

/** The conversations that it is likely to take to reach `target` from here. */
export function conversationsToTarget(target: number, { checked, accepted }: Acceptance): number {
  return (Math.max(target - accepted, 0) * (checked + 1)) / (accepted + 1);
}
