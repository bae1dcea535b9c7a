import { Refusals, type SentCall } from './refusals.ts';
import { RejectionCeiling } from './rejection-ceiling.ts';
import { SendingPace } from './sending-pace.ts';
import { ThroughputClimber } from './throughput-climber.ts';

export type CallEnd =
  { kind: 'served' } | { kind: 'failed' } | { kind: 'rejected'; retryAfterMs?: number; overQuota: boolean };

export interface CapacityOptions {
  /** Once calls take longer than this on average, no more are added, because they would risk the deadline. */
  maxMeanMs?: number;
}

/** How many calls one endpoint can take now. It is given the time, so that tests can run hours in a moment. */
export class Capacity {
  inFlight = 0;
  private readonly climber: ThroughputClimber;
  private readonly refusals = new Refusals();
  private readonly ceiling = new RejectionCeiling();
  private readonly pace = new SendingPace();

  constructor({ maxMeanMs = 5 * 60_000 }: CapacityOptions = {}) {
    this.climber = new ThroughputClimber(maxMeanMs);
  }

  get limit(): number {
    return Math.min(this.climber.limit, this.ceiling.value);
  }

  get notBefore(): number {
    return Math.max(this.refusals.notBefore, this.pace.notBefore);
  }

  sent(now: number): SentCall {
    this.climber.observe(++this.inFlight, false, now);
    this.pace.sent(now);
    return this.refusals.sent(now);
  }

  ended(call: SentCall, end: CallEnd, now: number): void {
    this.climber.observe(--this.inFlight, end.kind === 'served', now);
    if (end.kind === 'served') this.ceiling.served(this.inFlight);
    if (end.kind !== 'rejected') return;
    const run = this.refusals.rejected(call);
    if (!end.overQuota) this.ceiling.rejected(call.sequence, this.inFlight, run);
    // A run of refusals is a spent minute, which says no more about the pace than its first did.
    else if (run === 1) this.pace.rejected(call, now);
    if (run > 1 && (end.overQuota || !this.ceiling.blamesChance)) this.refusals.pause(call, now, end.retryAfterMs);
  }

  resume(reached: number): void {
    this.climber.resume(reached);
  }

  interrupted(): void {
    this.climber.restartRound();
  }
}
