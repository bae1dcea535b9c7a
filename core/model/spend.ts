/** What one of the job's models was asked to do, retries and probes included. */
export interface Spend {
  model: string;
  calls: number;
  /** Includes `cachedInput`. */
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

/** Adds up to one entry a model. */
export function sumSpend(entries: readonly Spend[]): Spend[] {
  const byModel = new Map<string, Spend>();
  for (const entry of entries) {
    const sum = byModel.get(entry.model);
    byModel.set(entry.model, {
      model: entry.model,
      calls: entry.calls + (sum?.calls ?? 0),
      input: entry.input + (sum?.input ?? 0),
      cachedInput: entry.cachedInput + (sum?.cachedInput ?? 0),
      output: entry.output + (sum?.output ?? 0),
    });
  }
  return [...byModel.values()];
}

export function tokensOf(entries: readonly Spend[]): number {
  return entries.reduce((sum, entry) => sum + entry.input + entry.output, 0);
}
