/** A ceiling on calls in flight that fits the endpoint has about half this share of calls rejected. */
const SUSPICIOUS_SHARE = 0.04;
const ROUND_REJECTIONS = 16;
/** A round needs this many accepted calls, and twice those in flight. With few rejections it is ten times as long. */
const ROUND_ACCEPTED = 60;
/** A trial sends this share of the rate that was being accepted. */
const TRIAL_RATE = 0.88;
/** A trial lasts as many calls as used to bring this many rejections, and fails at a third of them. */
const TRIAL_REJECTIONS = 9;

/**
 * Finds out whether 429s that name no limit come from a quota per minute. No ceiling on calls in flight fits a quota,
 * so the rejections go on. The test is to space the calls out a little: that stops a quota's rejections, and no others.
 */
export class UnnamedQuota {
  private state: 'unlikely' | 'on trial' | 'confirmed' = 'unlikely';
  private round = newRound(0);
  private suspiciousRounds = 0;
  /** The first round includes the overshoot at the start, so one proves nothing. Each failed trial doubles this. */
  private roundsBeforeTrial = 2;
  private accepted = { calls: 0, from: 0 };
  private beforeTrial = { share: 0, callsPerMs: 0 };

  get isAssumed(): boolean {
    return this.state !== 'unlikely';
  }

  get isConfirmed(): boolean {
    return this.state === 'confirmed';
  }

  /** Here and below, `inFlight` leaves out the call that has ended. */
  served(inFlight: number): void {
    this.round.peakServing = Math.max(this.round.peakServing, inFlight + 1);
  }

  rejected(inFlight: number, sentAt: number): void {
    if (sentAt <= this.round.from) return;
    this.round.rejected++;
    // A limit on concurrent calls rejects only when it is reached. A quota also rejects with fewer calls in flight.
    if (inFlight === 0 || inFlight + 1 < 0.98 * this.round.peakServing) this.round.rejectedWithRoom++;
  }

  /** Returns the rate to send at, in calls per millisecond, when that changes. Infinity means no spacing. */
  sent(now: number): number | undefined {
    const { sent, rejected, rejectedWithRoom, from } = this.round;
    this.round.sent++;
    if (this.state === 'on trial') {
      if (rejected >= TRIAL_REJECTIONS / 3) return this.giveUp(now);
      if (sent * this.beforeTrial.share >= TRIAL_REJECTIONS) this.enter('confirmed', now);
      return undefined;
    }
    const minAccepted = Math.max((rejected >= ROUND_REJECTIONS ? 1 : 10) * ROUND_ACCEPTED, 2 * this.round.peakServing);
    if (sent - rejected < minAccepted) return undefined;
    const [share, callsPerMs] = [rejected / sent, (sent - rejected) / (now - from)];
    this.enter(this.state, now);
    if (this.state === 'confirmed') {
      const fitsWorse = share > this.beforeTrial.share || callsPerMs < 0.85 * this.beforeTrial.callsPerMs;
      return fitsWorse || (rejected > 4 && rejectedWithRoom === 0) ? this.giveUp(now) : undefined;
    }
    const isSuspicious = share > SUSPICIOUS_SHARE && rejectedWithRoom >= rejected / 4;
    this.suspiciousRounds = isSuspicious ? this.suspiciousRounds + 1 : 0;
    // What the quota had saved up makes single rounds read high, so the rate is taken over all but the first.
    this.accepted =
      this.suspiciousRounds > 1
        ? { ...this.accepted, calls: this.accepted.calls + sent - rejected }
        : { calls: 0, from: now };
    if (this.suspiciousRounds < this.roundsBeforeTrial) return undefined;
    this.beforeTrial = { share, callsPerMs: this.accepted.calls / (now - this.accepted.from) };
    this.enter('on trial', now);
    return TRIAL_RATE * this.beforeTrial.callsPerMs;
  }

  private giveUp(now: number): number {
    this.suspiciousRounds = 0;
    if (this.state === 'on trial') this.roundsBeforeTrial *= 2;
    this.enter('unlikely', now);
    return Infinity;
  }

  private enter(state: typeof this.state, now: number): void {
    this.state = state;
    this.round = newRound(now);
  }
}

function newRound(from: number): Record<'from' | 'sent' | 'rejected' | 'rejectedWithRoom' | 'peakServing', number> {
  return { from, sent: 0, rejected: 0, rejectedWithRoom: 0, peakServing: 0 };
}
