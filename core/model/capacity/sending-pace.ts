import type { SentCall } from './refusals.ts';

/** A cut at each refusal and a rise at each call settle where one call in 75 is refused. */
const CUT = 0.9;
const RISE = 0.0014;
const CALLS_A_CYCLE = 75;
/** The first guess is the rate that ran the quota out, which may be many times too high. */
const FIRST_CUT = 0.7;
const CALLS_TIMED = 32;
const MINUTE_MS = 60_000;
/** Timers fire late. Calls that are owed for this long may leave together. */
const SLACK_MS = 50;

/**
 * Spaces out the calls to an endpoint with a quota of requests or tokens a minute. No ceiling on calls in flight fits
 * one, because what it accepts depends on when a call leaves.
 */
export class SendingPace {
  /** Nothing is sent before this time. */
  notBefore = 0;
  private pace?: { callsAMs: number; cut: number; afterCut: number; cutAt: number; sentSince: number };
  private readonly sentAt: number[] = [];

  sent(now: number): void {
    if (this.sentAt.push(now) > CALLS_TIMED) this.sentAt.shift();
    const { pace } = this;
    if (!pace) return;
    this.notBefore = Math.max(this.notBefore, now - SLACK_MS) + 1 / pace.callsAMs;
    // The longer nothing is refused, the likelier it is that the quota has grown, or gone.
    const cycles = ++pace.sentSince / CALLS_A_CYCLE;
    pace.callsAMs *= 1 + RISE * Math.max(1, cycles - 1);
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
    // The quota was spent at the last refusal too, so the calls since then measure it, unless the run stood still.
    const measured = pace.sentSince < CALLS_TIMED ? Infinity : pace.sentSince / (now - pace.cutAt);
    this.set(Math.min(cut * pace.callsAMs, Math.max(1.25 * measured, 0.5 * pace.afterCut)), cut, now);
  }

  private set(wanted: number, cut: number, now: number): void {
    const callsAMs = Math.max(wanted, 1 / MINUTE_MS);
    this.pace = { callsAMs, cut, afterCut: callsAMs, cutAt: now, sentSince: 0 };
  }
}
