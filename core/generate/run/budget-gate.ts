import type { Spend } from '../../model/spend.ts';
import type { Job, RoleName } from '../job/schema.ts';
import { TokenCaps } from '../self-play/token-caps.ts';
import { costOf, UNITS, type Cost } from './budget.ts';
import type { OpenSpend } from './open-spend.ts';

/** Calls in flight may together pass the budget by this share at worst. Without it, the last ones would go one at a time. */
const TOLERANCE = 0.015;
/** Some providers bill reasoning outside the token cap, so a call reserves at least this much output, whatever its cap. */
const MIN_RESERVED_OUTPUT = 8192;
/** A last call with less room than this would only be cut off. */
const MIN_USEFUL_OUTPUT = 256;
/** Few texts have more tokens than this for their size, in any script. */
const BYTES_PER_TOKEN = 3;

/** A model call that a conversation is about to make. */
export interface PlannedCall {
  role: RoleName;
  model: string;
  inputBytes: number;
  /** Its token cap, unless that is automatic. */
  maxTokens?: number;
}

/** What a conversation tells its run between two steps. */
export interface SpendReport {
  /** Everything that this execution has spent. */
  spend: Spend[];
  /** The output tokens of the replies that it has just had. */
  replies: { role: RoleName; model: string; output: number }[];
  next: PlannedCall[];
}

/** The run's answer to a report. With none of these, the conversation goes on freely. */
export interface Clearance {
  /** The conversation must close as it is. A later run goes on from its turns. */
  pause?: boolean;
  /** The most output that each of its next calls may ask for. */
  allowedTokens?: number[];
}

/**
 * Lets a call start only if the budget would hold even if every call in flight ran to its token cap. So fewer and fewer
 * calls are in flight as the budget runs out, however uneven the conversations are.
 */
export class BudgetGate {
  private readonly caps = new TokenCaps();
  private readonly job: Job;
  private readonly open: OpenSpend;
  private readonly closedSpend: () => Spend[];

  constructor(job: Job, open: OpenSpend, closedSpend: () => Spend[]) {
    this.job = job;
    this.open = open;
    this.closedSpend = closedSpend;
  }

  /** Counts a report. Undefined means that its next calls must wait for others to end, and then be reported again. */
  clear(slot: number, { spend, replies, next }: SpendReport): Clearance | undefined {
    const { job, open, caps } = this;
    for (const { role, model, output } of replies) caps.observe(role, model, output);
    const calls = spend.reduce((sum, entry) => sum + entry.calls, 0);
    const spent = { ...costOf(spend, job), calls, estimated: spend.some((entry) => entry.estimated) || undefined };
    open.report(slot, { spent });
    if (next.length === 0 || !hasBudget(job)) return {};
    open.catchUp();

    const allowedTokens = this.outputsThatFit(next);
    if (allowedTokens) open.report(slot, { spent, reserved: this.costAtWorst(next, allowedTokens) });
    if (allowedTokens) return { allowedTokens };
    return open.reserved.conversations > 0 ? undefined : { pause: true };
  }

  private outputsThatFit(calls: PlannedCall[]): number[] | undefined {
    const { job, open, caps } = this;
    const closed = costOf(this.closedSpend(), job);
    const fits = (outputs: number[]): boolean => {
      const cost = this.costAtWorst(calls, outputs);
      return UNITS.every((unit) => {
        const [budget = Infinity, spent] = [job.budget[unit], closed[unit] + open.spent[unit]];
        return spent < budget && spent + open.reserved[unit] + cost[unit] <= budget * (1 + TOLERANCE);
      });
    };
    // A server that ignores the cap shows that by its replies.
    const longest = calls.map(({ role, model }) => caps.longest(role, model));
    let outputs = calls.map(({ role, model, maxTokens }, index) =>
      Math.max(maxTokens ?? Math.max(caps.first(role, model), MIN_RESERVED_OUTPUT), longest[index] ?? 0),
    );
    if (open.reserved.conversations > 0) return fits(outputs) ? outputs : undefined;

    // Nothing else is in flight, so the rest of the budget may go to calls under a lower cap that a reply is likely to fit.
    const floors = outputs.map((output, index) => Math.min(output, Math.max(longest[index] ?? 0, MIN_USEFUL_OUTPUT)));
    if (!fits(floors)) return undefined;
    while (!fits(outputs)) outputs = outputs.map((output, index) => Math.max(output >> 1, floors[index] ?? 0));
    return outputs;
  }

  private costAtWorst(calls: PlannedCall[], outputs: number[]): Cost {
    const spend = calls.map(({ model, inputBytes }, index) => {
      const input = Math.ceil(inputBytes / BYTES_PER_TOKEN);
      return { model, calls: 1, input, cachedInput: 0, output: outputs[index] ?? 0 };
    });
    return costOf(spend, this.job);
  }
}

export function hasBudget({ budget }: Job): boolean {
  return budget.tokens !== undefined || budget.usd !== undefined;
}
