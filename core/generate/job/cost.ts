import type { Spend } from '../../model/spend.ts';
import type { Job } from './schema.ts';

/** Undefined unless every model has a price. */
export function usdOf(entries: readonly Spend[], prices: Job['prices']): number | undefined {
  let microUsd = 0;
  for (const { model, input, cachedInput, output } of entries) {
    const price = prices[model];
    if (!price) return undefined;
    microUsd +=
      (input - cachedInput) * price.input + cachedInput * (price.cachedInput ?? price.input) + output * price.output;
  }
  return Object.keys(prices).length > 0 ? microUsd / 1e6 : undefined;
}
