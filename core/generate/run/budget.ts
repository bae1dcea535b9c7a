import { tokensOf, type Spend } from '../../model/spend.ts';
import { usdOf } from '../job/cost.ts';
import { modelOf, rolesOf, type Job } from '../job/schema.ts';

/** What each role is taken to use in a conversation before any has been seen. It is generous, and soon outweighed. */
const FIRST_GUESS = { calls: 0, input: 15_000, cachedInput: 0, output: 10_000 };

/** An amount in the two units that a budget can have. */
export interface Cost {
  tokens: number;
  usd: number;
}
export const UNITS = ['tokens', 'usd'] as const;

/** A model with no price adds nothing to `usd`. A job with `budget.usd` has a price for each model that it now uses. */
export function costOf(spend: readonly Spend[], { prices }: Job): Cost {
  const priced = spend.filter(({ model, billedUsd }) => prices[model] || billedUsd);
  return { tokens: tokensOf(spend), usd: usdOf(priced, prices) ?? 0 };
}

export interface Spending {
  spend: Spend[];
  /** The conversations that `spend` paid for, and those whose cost is not known yet. */
  closed: number;
  open: number;
}

/**
 * How many more conversations the budget is likely to finish, after a reserve for the open ones. Zero with none open
 * ends the run. This spends the budget on whole conversations; `BudgetGate` is what keeps it from being passed.
 */
export function affordable(job: Job, { spend, closed, open }: Spending): number {
  const spent = costOf(spend, job);
  const guess = costOf(
    rolesOf(job).map((name) => ({ model: modelOf(job, name), ...FIRST_GUESS })),
    job,
  );
  const rooms = UNITS.map((unit) => {
    const budget = job.budget[unit];
    if (budget === undefined) return Infinity;
    const mean = (spent[unit] + guess[unit]) / (closed + 1);
    // Long conversations stay open longest, so an open one costs more than the mean, most of all while few have closed.
    const reserve = mean * (3 + (2 * open) / (open + closed + 1));
    const room = Math.floor((budget - spent[unit]) / reserve) - open;
    const oneMoreFits = open === 0 && spent[unit] + spent[unit] / Math.max(closed, 1) <= budget;
    return Math.max(room, oneMoreFits ? 1 : 0);
  });
  return Math.min(...rooms);
}
