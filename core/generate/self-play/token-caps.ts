import type { RoleName } from '../job/schema.ts';

/** With no `maxTokens`, a reply that is cut off is asked for again under this cap. Thinking counts against it. */
export const LARGEST_CAP = 65_536;
const OPENING_CAP = 16_384;

/**
 * The cap for a turn's first try: roomy until a role's replies have been seen, then four times the longest.
 * Some APIs charge the whole cap to the tokens-a-minute limit, and a runaway reply is billed up to it.
 */
export class TokenCaps {
  private readonly seen = new Map<string, { replies: number; longest: number }>();

  first(role: RoleName, model: string): number {
    const seen = this.seen.get(`${role}/${model}`);
    if (!seen || seen.replies < 50) return OPENING_CAP;
    return Math.min(Math.max(4 * seen.longest, role === 'persona' ? 2048 : 4096), LARGEST_CAP / 2);
  }

  observe(role: RoleName, model: string, outputTokens: number): void {
    const { replies = 0, longest = 0 } = this.seen.get(`${role}/${model}`) ?? {};
    this.seen.set(`${role}/${model}`, { replies: replies + 1, longest: Math.max(longest, outputTokens) });
  }
}
