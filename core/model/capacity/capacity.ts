import { FirstTokens, type WatchedCall } from './first-tokens.ts';
import { RejectionStreaks, type SentCall } from './rejection-streaks.ts';
import { RejectionCeiling } from './rejection-ceiling.ts';
import { SendingPace } from './sending-pace.ts';
import { ThroughputClimber } from './throughput-climber.ts';
import { UnnamedQuota } from './unnamed-quota.ts';

export type CallEnd =
  { kind: 'served' } | { kind: 'failed' } | { kind: 'rejected'; retryAfterMs?: number; overQuota: boolean };

export type Call = SentCall & WatchedCall;

export interface CapacityOptions {
  /** Once calls take longer than this on average, no more are added, because they would risk the deadline. */
  maxMeanMs?: number;
}

/**
 * How many calls one endpoint can take now, and when the next may leave. It combines the rules in this folder, each of
 * which knows one way in which endpoints show their limit. It is given the time, so that tests can run hours at once.
 */
export class Capacity {
  inFlight = 0;
  private readonly climber: ThroughputClimber;
  private readonly firstTokens = new FirstTokens();
  private readonly streaks = new RejectionStreaks();
  private readonly ceiling = new RejectionCeiling();
  private readonly unnamedQuota = new UnnamedQuota();
  private readonly pace = new SendingPace();

  constructor({ maxMeanMs = 5 * 60_000 }: CapacityOptions = {}) {
    this.climber = new ThroughputClimber(maxMeanMs);
  }

  get limit(): number {
    // Amid random 429s the rejection ceiling is now and then cut by mistake, which only a long queue can absorb.
    const queueCeiling = this.ceiling.seemsRandom ? Infinity : this.firstTokens.ceiling;
    return Math.min(this.climber.limit, queueCeiling, this.unnamedQuota.isAssumed ? Infinity : this.ceiling.value);
  }

  get notBefore(): number {
    return Math.max(this.streaks.notBefore, this.pace.notBefore);
  }

  sent(now: number): Call {
    this.climber.observe(++this.inFlight, false, now);
    const trialRate = this.unnamedQuota.sent(now);
    if (trialRate !== undefined) this.pace.startAt(trialRate, now);
    this.pace.sent(now);
    const call = this.streaks.sent(now);
    this.firstTokens.sent(call);
    return call;
  }

  /** To be told when a streamed call's first token arrives. */
  started(call: Call, now: number): void {
    this.climber.raiseTo(this.firstTokens.started(call, now));
  }

  ended(call: Call, end: CallEnd, now: number): void {
    this.firstTokens.ended(call, end.kind === 'served', now);
    this.climber.observe(--this.inFlight, end.kind === 'served', now);
    if (end.kind === 'served') this.ceiling.served(this.inFlight);
    if (end.kind === 'served') this.unnamedQuota.served(this.inFlight);
    if (end.kind !== 'rejected') return;
    const streak = this.streaks.rejected(call);
    if (!end.overQuota) this.unnamedQuota.rejected(this.inFlight, call.at);
    const overQuota = end.overQuota || this.unnamedQuota.isConfirmed;
    if (!overQuota) this.ceiling.rejected(call.sequence, this.inFlight, streak);
    // Several 429s in a row mean that this minute's quota is used up, so only the first says anything about the pace.
    else if (streak === 1) this.pace.rejected(call, now);
    if (streak > 1 && (overQuota || !this.ceiling.seemsRandom)) this.streaks.pause(call, now, end.retryAfterMs);
  }

  resume(reached: number): void {
    this.climber.resume(reached);
  }

  /** To be told of a pause that says nothing about capacity, such as an outage. */
  interrupted(): void {
    this.climber.restartRound();
  }
}
