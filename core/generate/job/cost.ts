import type { Spend } from '../../model/spend.ts';
import type { Job } from './schema.ts';

/** What OpenAI and Anthropic charge for writing to the cache, as a multiple of the input price. */
const CACHE_WRITE_FACTOR = 1.25;
const FLEX_FACTOR = 0.5;

/** The cost in USD. It is undefined if some calls have neither a price in the job nor a cost from their provider. */
export function usdOf(entries: readonly Spend[], prices: Job['prices']): number | undefined {
  if (entries.length === 0 && Object.keys(prices).length === 0) return undefined;
  let microUsd = 0;
  for (const entry of entries) {
    const cost = entry.billedUsd == null ? microUsdAtListPrice(entry, prices) : entry.billedUsd * 1e6;
    if (cost === undefined) return undefined;
    microUsd += cost;
  }
  return microUsd / 1e6;
}

function microUsdAtListPrice(entry: Spend, prices: Job['prices']): number | undefined {
  const price = Object.hasOwn(prices, entry.model) ? prices[entry.model] : undefined;
  if (!price) return undefined;
  const cacheWriteInput = entry.cacheWriteInput ?? 0;
  const cost =
    (entry.input - entry.cachedInput - cacheWriteInput) * price.input +
    entry.cachedInput * (price.cachedInput ?? price.input) +
    cacheWriteInput * (price.cacheWriteInput ?? CACHE_WRITE_FACTOR * price.input) +
    entry.output * price.output;
  return entry.tier === 'flex' ? FLEX_FACTOR * cost : cost;
}
