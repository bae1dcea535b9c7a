import { RejectionCeiling, type SentCall } from './rejection-ceiling.ts';
import { ThroughputClimber } from './throughput-climber.ts';

export type CallEnd = { kind: 'served' } | { kind: 'failed' } | { kind: 'rejected'; retryAfterMs?: number };

/** How many calls one endpoint can take now. It is given the time, so that tests can run hours in a moment. */
export class Capacity {
  inFlight = 0;
  private readonly climber = new ThroughputClimber();
  private readonly ceiling = new RejectionCeiling();

  get limit(): number {
    return Math.min(this.climber.limit, this.ceiling.value);
  }

  get notBefore(): number {
    return this.ceiling.notBefore;
  }

  sent(now: number): SentCall {
    this.climber.observe(++this.inFlight, false, now);
    return this.ceiling.sent(now);
  }

  ended(call: SentCall, end: CallEnd, now: number): void {
    this.climber.observe(--this.inFlight, end.kind === 'served', now);
    if (end.kind === 'served') this.ceiling.served(this.inFlight);
    if (end.kind === 'rejected') this.ceiling.rejected(call, this.inFlight, now, end.retryAfterMs);
  }

  interrupted(): void {
    this.climber.restartRound();
  }
}
