import { tokensOf, type Spend } from '../../model/spend.ts';
import { usdOf } from '../job/cost.ts';
import { modelOf, rolesOf, type Job } from '../job/schema.ts';

/** What each role is taken to use in a conversation before any has been seen. Generous, and soon outweighed. */
const FIRST_GUESS = { calls: 0, input: 15_000, cachedInput: 0, output: 10_000 };

export interface Spending {
  spend: Spend[];
  /** Conversations that `spend` paid for, and those whose cost is not known yet. */
  closed: number;
  open: number;
}

/**
 * How many more conversations the budget has room for, after a reserve for the open ones. Zero with none open is the
 * end. The reserve is cautious and is given back as conversations close, so the run tapers off just under its budget.
 */
export function affordable(job: Job, { spend, closed, open }: Spending): number {
  const guess = rolesOf(job).map((name) => ({ model: modelOf(job, name), ...FIRST_GUESS }));
  const roomIn = (budget: number | undefined, measure: (entries: Spend[]) => number): number => {
    if (budget === undefined) return Infinity;
    const spent = measure(spend);
    const mean = (spent + measure(guess)) / (closed + 1);
    // Long conversations stay open longest, so an open one costs more than the mean; most of all while few have closed.
    const reserve = mean * (3 + (2 * open) / (open + closed + 1));
    const room = Math.floor((budget - spent) / reserve) - open;
    const oneMoreFits = open === 0 && spent + spent / Math.max(closed, 1) <= budget;
    return Math.max(room, oneMoreFits ? 1 : 0);
  };
  const priced = (entries: Spend[]): number =>
    usdOf(
      entries.filter(({ model }) => job.prices[model]),
      job.prices,
    ) ?? 0;
  return Math.min(roomIn(job.budget.tokens, tokensOf), roomIn(job.budget.usd, priced));
}
