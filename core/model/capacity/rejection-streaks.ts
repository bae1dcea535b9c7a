export const MAX_WAIT_MS = 60_000;
const MAX_PAUSE_MS = 5_000;

export interface SentCall {
  sequence: number;
  at: number;
}

/** Counts the calls that an endpoint rejects in a row, and pauses sending for as long as it rejects them all. */
export class RejectionStreaks {
  /** Nothing is sent before this time. */
  notBefore = 0;
  private sequence = 0;
  private readonly rejectedLately = new Set<number>();
  private pauses = 0;
  private pausedAt = -Infinity;
  /** After a pause one call goes ahead, and the rest wait this long to hear whether it is rejected. */
  private trialWaitMs = 0;

  sent(now: number): SentCall {
    if (this.trialWaitMs > 0) this.notBefore = now + this.trialWaitMs;
    this.trialWaitMs = 0;
    return { sequence: ++this.sequence, at: now };
  }

  /** Returns the length of the streak that this call is part of, in the order of sending. */
  rejected({ sequence }: SentCall): number {
    let [first, last] = [sequence, sequence];
    while (this.rejectedLately.has(first - 1)) first--;
    while (this.rejectedLately.has(last + 1)) last++;
    this.rejectedLately.add(sequence);
    for (const old of this.rejectedLately) if (this.rejectedLately.size > 64) this.rejectedLately.delete(old);
    if (first === last) this.pauses = 0;
    return last - first + 1;
  }

  pause(call: SentCall, now: number, retryAfterMs?: number): void {
    if (retryAfterMs === undefined && call.at < this.pausedAt) return;
    const ms =
      retryAfterMs === undefined
        ? Math.min(25 * (2 ** this.pauses++ - 1), MAX_PAUSE_MS)
        : Math.min(retryAfterMs, MAX_WAIT_MS);
    this.pausedAt = now;
    this.notBefore = Math.max(this.notBefore, now + ms);
    if (ms > 0) this.trialWaitMs = Math.min(2 * (now - call.at) + 10, 1000);
  }
}
