export const MIN_CALLS = 2;
export const MAX_CALLS = 4096;
const FIRST_LIMIT = 16;

interface Measure {
  limit: number;
  /** Replies per millisecond. */
  rate: number;
  /** Mean time of a call, by Little's law. */
  latency: number;
}

/**
 * Sizes the calls in flight for an endpoint that queues silently. It raises the limit while that raises throughput, and
 * rests somewhat above that point. It compares neighbouring rounds only, so a model that gets slower during the day is
 * not mistaken for a queue.
 */
export class ThroughputClimber {
  limit = FIRST_LIMIT;
  /** Growing quickly, holding still, or testing for one round whether more or fewer calls would do better. */
  private mode: 'climb' | 'rest' | 'up' | 'down' = 'climb';
  private previous?: Measure;
  private quickest = Infinity;
  private restRounds = 0.5;
  private rested = 0;
  /** Whether fewer calls have been tested since more were last tested. */
  private triedFewer = false;
  private round = newRound();
  private readonly maxMeanMs: number;

  constructor(maxMeanMs: number) {
    this.maxMeanMs = maxMeanMs;
  }

  /** To be told of every change in the number of calls in flight. */
  observe(inFlight: number, served: boolean, now: number): void {
    const round = this.round;
    if (round.measuredFrom !== undefined) round.callTime += round.inFlight * (now - round.at);
    round.inFlight = inFlight;
    round.at = now;
    round.peak = Math.max(round.peak, inFlight);
    if (served) round.served++;

    if (round.phase === 'fill') {
      if (inFlight >= 0.9 * this.limit && inFlight <= this.limit)
        this.enter(this.mode === 'climb' ? 'measure' : 'settle');
      else if (round.served >= Math.max(3 * this.limit, 100) && round.peak < this.limit) this.shrinkToUse();
    } else if (round.phase === 'settle') {
      if (round.served >= this.limit) this.enter('measure');
    } else if (round.served >= (this.mode === 'climb' ? Math.max(this.limit / 2, 16) : Math.max(this.limit, 64))) {
      const elapsed = now - (round.measuredFrom ?? now);
      if (round.callTime < 0.7 * this.limit * elapsed) this.shrinkToUse(round.callTime / elapsed);
      else if (elapsed > 0) {
        this.decide({ limit: this.limit, rate: round.served / elapsed, latency: round.callTime / round.served });
      }
    }
  }

  /** Skips the start of the climb to a limit that another process had reached. Its last step is measured again. */
  resume(reached: number): void {
    if (this.mode !== 'climb' || reached / 3 <= this.limit) return;
    this.previous = undefined;
    this.move('climb', reached / 3);
  }

  /** Goes on from a limit that the endpoint has shown by other means to be ready for. */
  raiseTo(limit: number): void {
    if (Math.min(limit, MAX_CALLS) <= this.limit) return;
    this.previous = undefined;
    this.move('climb', limit);
  }

  /** Forgets the round in progress, after a pause that says nothing about capacity. */
  restartRound(): void {
    this.round = newRound();
  }

  private enter(phase: 'settle' | 'measure'): void {
    Object.assign(this.round, { phase, served: 0, measuredFrom: phase === 'measure' ? this.round.at : undefined });
  }

  /** Something else sets the pace: the worker's CPU, a ceiling, or 429s. More open conversations would only add load. */
  private shrinkToUse(used = this.round.peak): void {
    this.previous = undefined;
    this.move('climb', Math.max(Math.min(this.limit, FIRST_LIMIT), Math.min(this.limit, 1.5 * used)));
  }

  private decide(current: Measure): void {
    const previous = this.previous;
    this.previous = current;
    // A slowdown that our own extra calls cannot explain is the model's, and is no sign of a queue.
    const slowdown = previous ? current.latency / previous.latency / Math.max(current.limit / previous.limit, 1) : 1;
    this.quickest = Math.min(this.quickest * (slowdown > 2.5 ? slowdown : 1), current.latency);
    const tooSlow = current.latency > this.maxMeanMs;

    if (this.mode === 'climb' || this.mode === 'up') {
      this.triedFewer = false;
      if (tooSlow) return this.move('down', 0.6 * this.limit);
      if (!previous || this.paysOff(previous, current)) {
        this.restRounds = 0.5;
        // Rounds of a climb are shorter and read lower, so they are compared only with each other.
        if (this.mode === 'up') this.previous = undefined;
        // Once calls have begun to wait, the top is near.
        const step = current.latency > 1.75 * this.quickest ? 2 : 3;
        return this.move('climb', (this.mode === 'climb' ? step : 1) * this.limit);
      }
      // The lower limit was nearly enough. A first estimate gets a margin; a routine test gets none, or the limit would creep up.
      return this.rest((this.mode === 'climb' ? 1.4 : 1) * previous.limit);
    }
    if (this.mode === 'down') {
      if (previous && !this.paysOff(current, previous) && this.limit > MIN_CALLS)
        return this.move('down', 0.6 * this.limit);
      this.triedFewer = true;
      return this.rest(1.4 * (previous?.limit ?? this.limit));
    }
    // Trying fewer calls can idle the endpoint, so it needs a sign of a long queue. Trying more costs nothing.
    if (this.seemsQueued(current) && !this.triedFewer) return this.move('down', 0.6 * this.limit);
    const quickened = this.rested > 0 && previous !== undefined && current.latency < 0.7 * previous.latency;
    if (!tooSlow && (quickened || ++this.rested >= this.restRounds)) return this.move('up', 2 * this.limit);
    this.restartRound();
  }

  private seemsQueued({ latency }: Measure): boolean {
    return latency > 4 * this.quickest;
  }

  /**
   * Whether the extra calls in flight bought a fair share of extra throughput. Behind a long queue they must buy nearly
   * all of it: a smaller gain is only taken from other workers, which would then raise their own limits too.
   */
  private paysOff(fewer: Measure, more: Measure): boolean {
    const share = this.seemsQueued(more) ? 0.8 : 0.33;
    return more.limit > fewer.limit && more.rate / fewer.rate > (more.limit / fewer.limit) ** share;
  }

  private rest(limit: number): void {
    this.rested = 0;
    this.restRounds = Math.min(2 * this.restRounds, 8);
    this.move('rest', limit);
  }

  private move(mode: typeof this.mode, limit: number): void {
    this.mode = mode;
    this.limit = Math.min(Math.max(Math.round(limit), MIN_CALLS), MAX_CALLS);
    this.restartRound();
  }
}

interface Round {
  /** Waiting for the limit to be reached, then for calls sent under the last limit to leave, then counting. */
  phase: 'fill' | 'settle' | 'measure';
  served: number;
  peak: number;
  inFlight: number;
  at: number;
  measuredFrom?: number;
  callTime: number;
}

function newRound(): Round {
  return { phase: 'fill', served: 0, peak: 0, inFlight: 0, at: 0, callTime: 0 };
}
