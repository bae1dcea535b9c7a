import type { Outcome } from './outcome.ts';
import type { RawReply } from './transport.ts';

/** Up to this many streams at once, every call is streamed. Past it, only a sample is, to time first tokens. */
const FREE_STREAMS = 64;
const SAMPLE_ONE_IN = { idle: 8, busy: 32 };
/** While the event loop is busier than this, only the thinner sample is streamed. */
const MAX_UTILIZATION = 0.6;
const UTILIZATION_SPAN_MS = 1000;

/** How many streams this process can afford. A streamed call costs several times the CPU of a plain one. */
export class StreamBudget {
  open = 0;
  private skipped = 0;
  private isBusy = false;
  private measured = performance.eventLoopUtilization();

  allowsAnother(): boolean {
    const lately = performance.eventLoopUtilization(this.measured);
    if (lately.idle + lately.active > UTILIZATION_SPAN_MS) {
      this.isBusy = lately.utilization > MAX_UTILIZATION;
      this.measured = performance.eventLoopUtilization();
    }
    if (this.isBusy) return ++this.skipped % SAMPLE_ONE_IN.busy === 0;
    return this.open < FREE_STREAMS || ++this.skipped % SAMPLE_ONE_IN.idle === 0;
  }
}

/** Calls that are quicker than this on average gain nothing from a stream. */
const INSTANT_MS = 100;
const CALLS_AVERAGED = 16;
const GATEWAY_TIMEOUTS = new Set([408, 504, 524]);
/** A connection that is dropped, or a 502, after this much silence is a gateway's timeout too. */
const LONG_SILENCE_MS = 20_000;
const FIRST_PAUSE_MS = 60_000;

/** Whether a call seems to have been cut by a gateway that tired of waiting for its reply. */
export function wasCutByGateway({ status, streamed, failure, timedOut }: RawReply, ms: number): boolean {
  if (GATEWAY_TIMEOUTS.has(status ?? 0)) return true;
  return !streamed && !timedOut && ms > LONG_SILENCE_MS && (failure !== undefined || status === 502 || status === 503);
}

/** Decides which of one replica's calls are streamed, from how its earlier calls went. */
export class StreamPolicy {
  private isBehindGateway = false;
  private hasStreamed = false;
  private failuresInARow = 0;
  private pauses = 0;
  private pausedUntil = 0;
  private readonly lacksUsage = { streamed: false, plain: false };
  private meanMs = 2 * INSTANT_MS;
  private readonly budget: StreamBudget;

  constructor(budget: StreamBudget) {
    this.budget = budget;
  }

  shouldStream(isProbe: boolean): boolean {
    if (Date.now() < this.pausedUntil) return false;
    if (this.isBehindGateway) return true;
    // A probe asks whether the endpoint works at all, so it takes the plainest form.
    if (isProbe) return false;
    // An exact count of what is spent matters more than what a stream gives.
    if (this.lacksUsage.streamed && !this.lacksUsage.plain) return false;
    return this.meanMs > INSTANT_MS && this.budget.allowsAnother();
  }

  record(askedForStream: boolean, raw: RawReply, outcome: Outcome, ms: number): void {
    this.hasStreamed ||= raw.streamed === true;
    if (outcome.kind === 'completion') {
      this.meanMs += (ms - this.meanMs) / CALLS_AVERAGED;
      if (askedForStream) [this.failuresInARow, this.pauses, this.pausedUntil] = [0, 0, 0];
      if (!outcome.cutOff) this.lacksUsage[askedForStream ? 'streamed' : 'plain'] = Boolean(outcome.billing?.estimated);
    } else if (wasCutByGateway(raw, ms)) {
      [this.isBehindGateway, this.pausedUntil] = [true, 0];
    } else if (askedForStream && outcome.kind === 'error' && !outcome.fix) {
      // A server that cannot stream need not say so, so streams that keep failing are given a rest.
      if (++this.failuresInARow >= (this.hasStreamed ? 3 : 1)) this.pause();
    }
  }

  private pause(): void {
    if (Date.now() < this.pausedUntil) return;
    this.pausedUntil = Date.now() + FIRST_PAUSE_MS * 2 ** Math.min(this.pauses++, 6);
  }
}
