import type { RoleName } from '../job/schema.ts';
import type { StepRequest } from './step-request.ts';

// Workflow code imports this file, so it must stay deterministic and import nothing of Node's.

/** With no `maxTokens`, a reply that is cut off is asked for again under this cap. Reasoning counts against it. */
export const MAX_CAP = 65_536;
const INITIAL_CAP = 16_384;
const REPLIES_TO_LEARN_FROM = 50;

/** A request's token cap, unless that is left to `TokenCaps`. */
export function fixedCap({ settings, faults }: StepRequest): number | undefined {
  return settings?.maxTokens ?? (faults?.includes('cut_off') ? MAX_CAP : undefined);
}

/**
 * The cap for a step's first try. It is generous until a role's replies have been seen, and then four times the longest.
 * A tight cap matters because some APIs count all of it against their rate limit, and a looping reply is billed up to it.
 */
export class TokenCaps {
  private readonly seen = new Map<string, { replies: number; longest: number }>();

  first(role: RoleName, model: string): number {
    const seen = this.seen.get(`${role}/${model}`);
    if (!seen || seen.replies < REPLIES_TO_LEARN_FROM) return INITIAL_CAP;
    return Math.min(Math.max(4 * seen.longest, role === 'persona' ? 2048 : 4096), MAX_CAP / 2);
  }

  /** The output tokens of a role's longest reply so far. */
  longest(role: RoleName, model: string): number {
    return this.seen.get(`${role}/${model}`)?.longest ?? 0;
  }

  observe(role: RoleName, model: string, outputTokens: number): void {
    const { replies = 0, longest = 0 } = this.seen.get(`${role}/${model}`) ?? {};
    this.seen.set(`${role}/${model}`, { replies: replies + 1, longest: Math.max(longest, outputTokens) });
  }
}
