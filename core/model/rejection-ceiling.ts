export const LONGEST_WAIT_MS = 60_000;
const LONGEST_PAUSE_MS = 5_000;
/** Replies between tries at a known ceiling. A try costs two rejections, so about 2% of calls are rejected. */
const MOST_PATIENCE = 100;

export interface SentCall {
  sequence: number;
  at: number;
}

/**
 * Sizes the calls in flight for an endpoint that answers overload with 429s. What it accepted when it began to refuse
 * is its capacity, so the ceiling goes there and not to half: halving would idle a quarter of it on average.
 */
export class RejectionCeiling {
  value = Infinity;
  /** Nothing is sent before this time. */
  notBefore = 0;
  private sequence = 0;
  private readonly rejectedLately = new Set<number>();
  private floor = 1;
  private pauses = 0;
  private pausedAt = -Infinity;
  /** After a pause one call goes ahead, and the rest wait this long to hear whether it is refused. */
  private scoutMs = 0;
  private found = Infinity;
  private patience = 8;
  private servedSinceCut = 0;

  sent(now: number): SentCall {
    if (this.scoutMs > 0) this.notBefore = now + this.scoutMs;
    this.scoutMs = 0;
    return { sequence: ++this.sequence, at: now };
  }

  served(inFlight: number): void {
    if (++this.servedSinceCut <= this.patience || inFlight + 1 < this.value) return;
    // The first few steps are spaced out, so that a ceiling that still holds is found again with one call too many.
    const steps = this.servedSinceCut - this.patience;
    if (steps > 12 || steps % 4 === 1) this.value++;
  }

  /** `inFlight` leaves the rejected call out. */
  rejected(call: SentCall, inFlight: number, now: number, retryAfterMs?: number): void {
    const neighbours = [call.sequence - 1, call.sequence + 1].some((sequence) => this.rejectedLately.has(sequence));
    this.rejectedLately.add(call.sequence);
    for (const old of this.rejectedLately) if (this.rejectedLately.size > 64) this.rejectedLately.delete(old);
    if (!neighbours) {
      // One refusal among accepted calls may be chance. The next call tests it.
      this.pauses = 0;
      this.floor = Math.max(1, Math.floor(Math.min(this.value, inFlight + 1) / 2));
      return;
    }
    // However many calls a burst refuses, it halves the ceiling at most.
    this.value = Math.max(this.floor, Math.min(this.value, inFlight));
    if (this.servedSinceCut > 0) {
      const same = this.value > 0.6 * this.found && this.value < 1.5 * this.found;
      this.patience = same
        ? Math.min(4 * this.patience, MOST_PATIENCE)
        : Math.min(Math.max(this.value, 8), MOST_PATIENCE);
    }
    this.found = this.value;
    this.servedSinceCut = 0;

    if (retryAfterMs !== undefined) this.pause(call, now, Math.min(retryAfterMs, LONGEST_WAIT_MS));
    else if (call.at >= this.pausedAt) this.pause(call, now, Math.min(25 * (2 ** this.pauses++ - 1), LONGEST_PAUSE_MS));
  }

  private pause(call: SentCall, now: number, ms: number): void {
    this.pausedAt = now;
    this.notBefore = Math.max(this.notBefore, now + ms);
    if (ms > 0) this.scoutMs = Math.min(2 * (now - call.at) + 10, 1000);
  }
}
