import { EndpointHeldError, type Models } from '../core/model/models.ts';
import { retryableFailure } from './heartbeat.ts';

const MIN_DELAY_MS = 500;
const MAX_DELAY_MS = 10 * 60_000;

/** How long a step rests before its next attempt: up to a quarter of the time that its endpoint has been held. */
export function retryDelayMs(heldMs: number): number {
  return Math.max(Math.min(heldMs / 4, MAX_DELAY_MS) * (0.5 + Math.random() / 2), MIN_DELAY_MS);
}

/**
 * Keeps a held run quiet, because Temporal Cloud bills every heartbeat and retry. One step per endpoint stays to probe
 * it. The others go back to Temporal, and are retried less and less often.
 */
export class HeldEndpoints {
  private readonly holds = new Map<string, { since: number; isWatched: boolean }>();
  private readonly models: Pick<Models, 'trouble'>;

  constructor(models: Pick<Models, 'trouble'>) {
    this.models = models;
  }

  async unlessHeld<T>(endpoint: string, call: () => Promise<T>): Promise<T> {
    const { trouble } = this.models;
    if (!trouble) this.holds.clear();
    const hold = this.holds.get(endpoint);
    if (hold?.isWatched)
      throw retryableFailure(`Waiting for ${trouble}`, 'EndpointHeld', retryDelayMs(Date.now() - hold.since));
    if (hold) hold.isWatched = true;
    try {
      const result = await call();
      this.holds.delete(endpoint);
      return result;
    } catch (error) {
      if (!(error instanceof EndpointHeldError)) throw error;
      this.holds.getOrInsert(endpoint, { since: Date.now(), isWatched: false });
      throw retryableFailure(error.message, 'EndpointHeld');
    } finally {
      if (hold) hold.isWatched = false;
    }
  }
}
