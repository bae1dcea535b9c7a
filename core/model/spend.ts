/** What one of the job's models was asked to do, retries and probes included. */
export interface Spend {
  model: string;
  calls: number;
  /** Includes `cachedInput` and `cacheWriteInput`. */
  input: number;
  cachedInput: number;
  /** Includes reasoning. */
  output: number;
  /** The part of `input` that was written to the provider's cache, which can cost more. */
  cacheWriteInput?: number;
  /** What the provider said that these calls cost, in USD. */
  billedUsd?: number;
  /** The service tier that the replies named, such as `flex`. */
  tier?: string;
  /** Whether the tokens were estimated from the text, because the replies carried no usage. */
  estimated?: boolean;
}

/** Adds up the entries that are priced alike. Those read from the ledger may have null for an absent field. */
export function sumSpend(entries: readonly Spend[]): Spend[] {
  const sums = new Map<string, Spend>();
  for (const { model, calls, input, cachedInput, output, cacheWriteInput, billedUsd, tier, estimated } of entries) {
    const key = JSON.stringify([model, tier || '', Boolean(estimated), billedUsd != null]);
    const sum = sums.get(key) ?? { model, calls: 0, input: 0, cachedInput: 0, output: 0 };
    sums.set(key, sum);
    sum.calls += calls;
    sum.input += input;
    sum.cachedInput += cachedInput;
    sum.output += output;
    if (cacheWriteInput) sum.cacheWriteInput = (sum.cacheWriteInput ?? 0) + cacheWriteInput;
    if (billedUsd != null) sum.billedUsd = (sum.billedUsd ?? 0) + billedUsd;
    if (tier) sum.tier = tier;
    if (estimated) sum.estimated = true;
  }
  return [...sums.values()];
}

export function tokensOf(entries: readonly Spend[]): number {
  return entries.reduce((sum, entry) => sum + entry.input + entry.output, 0);
}
