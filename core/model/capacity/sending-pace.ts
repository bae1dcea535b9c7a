import type { SentCall } from './rejection-streaks.ts';

/** The pace is cut at each rejection and rises with each call. It settles where one call in 75 is rejected. */
const CUT = 0.9;
const RISE = 0.0014;
const CALLS_PER_CYCLE = 75;
/** The first guess is the rate that ran the quota out, which may be many times too high. */
const FIRST_CUT = 0.7;
const CALLS_TIMED = 32;
const MINUTE_MS = 60_000;
/** Timers fire late, so calls that fell due within this time may leave together. */
const SLACK_MS = 50;

/**
 * Spaces out the calls to an endpoint with a quota of requests or tokens per minute. No ceiling on calls in flight fits
 * one, because what it accepts depends on when a call leaves.
 */
export class SendingPace {
  /** Nothing is sent before this time. */
  notBefore = 0;
  private pace?: { callsPerMs: number; cut: number; afterCut: number; cutAt: number; sentSince: number };
  private readonly sentAt: number[] = [];

  sent(now: number): void {
    if (this.sentAt.push(now) > CALLS_TIMED) this.sentAt.shift();
    const { pace } = this;
    if (!pace) return;
    this.notBefore = Math.max(this.notBefore, now - SLACK_MS) + 1 / pace.callsPerMs;
    // The longer nothing is rejected, the likelier it is that the quota has grown, or gone.
    const cycles = ++pace.sentSince / CALLS_PER_CYCLE;
    pace.callsPerMs *= 1 + RISE * Math.max(1, cycles - 1);
    if (cycles > 10 || now - pace.cutAt > 10 * MINUTE_MS) this.pace = undefined;
  }

  rejected(call: SentCall, now: number): void {
    const { pace } = this;
    if (!pace) {
      const lately = this.sentAt.filter((at) => now - at < MINUTE_MS);
      return this.set(lately.length / Math.max(now - (lately[0] ?? 0), 100), FIRST_CUT, now);
    }
    if (call.at <= pace.cutAt) return;
    const cut = pace.sentSince > 8 ? CUT : pace.cut;
    // The quota was spent at the last rejection too, so the calls since then measure it, unless the run stood still.
    const measured = pace.sentSince < CALLS_TIMED ? Infinity : pace.sentSince / (now - pace.cutAt);
    this.set(Math.min(cut * pace.callsPerMs, Math.max(1.25 * measured, 0.5 * pace.afterCut)), cut, now);
  }

  /** Starts from a rate that is known by other means. Infinity ends the spacing. */
  startAt(callsPerMs: number, now: number): void {
    if (callsPerMs === Infinity) this.pace = undefined;
    else this.set(callsPerMs, CUT, now);
  }

  private set(wanted: number, cut: number, now: number): void {
    const callsPerMs = Math.max(wanted, 1 / MINUTE_MS);
    this.pace = { callsPerMs, cut, afterCut: callsPerMs, cutAt: now, sentSince: 0 };
  }
}
