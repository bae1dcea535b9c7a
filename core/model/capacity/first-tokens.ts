/** The calls to keep in flight for each one that the server works on. The rest wait there, ready for a free slot. */
const HEADROOM = 1.35;
/** At the start, the limit grows by a factor of e in this time, if first tokens are too slow for `HEADROOM` to. */
const START_GROWTH_MS = 2400;
const MAX_START_GROWTH = 4;
const START_MS = 15_000;
/** A first token that comes within twice the quickest time, plus this, did not wait in a queue. */
const PROMPT_SLACK_MS = 500;
/** If a first token that did not queue takes this share of a call, as after hidden thinking, it says little. */
const MAX_USEFUL_SHARE = 0.25;
const CALLS_AVERAGED = 50;
const MIN_ROUND_TOKENS = 16;

export interface WatchedCall {
  at: number;
  /** Only a streamed call shows when it starts. */
  isStreamed?: boolean;
  hasStarted?: boolean;
  servedAt?: number;
}

/**
 * Counts an endpoint's slots from the first tokens of streamed calls, which takes seconds where throughput takes
 * minutes. A server starts calls in the order of their arrival. So when a call's first token comes, every earlier call
 * that is still in flight has a slot too, and their number is a lower bound on the slots. Behind a queue it is exact.
 */
export class FirstTokens {
  /** In the order of sending. A call that was served stays until it can no longer have overlapped with a new start. */
  private calls: WatchedCall[] = [];
  private slots = 0;
  private quickestMs = Infinity;
  /** The usual time to the first token of a call that does not queue. */
  private promptMs = 0;
  private meanCallMs = 0;
  /** The typical time of a call. Short calls end first, so at the start it is taken from the time that has passed. */
  private callMs = Infinity;
  private firstTokenAt?: number;
  private growth = HEADROOM;
  /** The most slots counted since `quickestMs` was last measured afresh. */
  private peakSlots = 0;
  private servedSinceToken = Infinity;
  private served = 0;
  private rounds = 0;
  private round = newRound();

  /** The most calls that are worth sending. It is infinite while first tokens are missing or say little. */
  get ceiling(): number {
    return this.served > 0 && this.hasSignal && !this.comeLate ? Math.ceil(this.growth * this.slots) : Infinity;
  }

  /** Whether first tokens come long after a call starts, as they do when a model thinks without showing it. */
  private get comeLate(): boolean {
    return this.promptMs > MAX_USEFUL_SHARE * this.callMs;
  }

  private get hasSignal(): boolean {
    return this.servedSinceToken < Math.max(this.slots, 64);
  }

  sent(call: WatchedCall): void {
    this.calls.push(call);
  }

  ended(call: WatchedCall, wasServed: boolean, now: number): void {
    if (wasServed) {
      this.servedSinceToken++;
      this.round.served++;
      this.meanCallMs += (now - call.at - this.meanCallMs) / Math.min(++this.served, CALLS_AVERAGED);
    }
    if (wasServed && this.hasSignal) call.servedAt = now;
    else this.calls.splice(this.calls.indexOf(call), 1);
  }

  /** Takes a call's first token. Returns how many calls the endpoint has shown itself ready for, or 0 if it queues. */
  started(call: WatchedCall, now: number): number {
    const waitMs = now - call.at;
    call.hasStarted = true;
    this.servedSinceToken = 0;
    this.quickestMs = Math.min(this.quickestMs, waitMs);
    this.firstTokenAt ??= now;
    const isStarting = now - this.firstTokenAt < START_MS;
    if (this.served > 0) this.callMs = Math.max(this.meanCallMs, isStarting ? now - this.firstTokenAt : 0);
    const isPrompt = waitMs < 2 * this.quickestMs + PROMPT_SLACK_MS;
    if (isPrompt) this.promptMs = this.promptMs ? 0.9 * this.promptMs + 0.1 * waitMs : waitMs;
    const startGrowth = isStarting ? Math.exp(this.promptMs / START_GROWTH_MS) : 0;
    this.growth = Math.min(Math.max(startGrowth, HEADROOM), MAX_START_GROWTH);

    // The call had its slot by this time at the latest.
    const startedBy = now - this.quickestMs;
    this.calls = this.calls.filter(({ servedAt = Infinity }) => servedAt > startedBy);
    this.count(this.calls.indexOf(call) + 1, waitMs);
    return isPrompt && !this.comeLate ? Math.ceil(this.growth * this.answering()) : 0;
  }

  /** The count rises at once, and falls only after a whole round of calls has shown fewer slots. */
  private count(slots: number, waitMs: number): void {
    const { round } = this;
    round.slots = Math.max(round.slots, slots);
    round.quickestMs = Math.min(round.quickestMs, waitMs);
    this.slots = Math.max(this.slots, slots);
    if (++round.tokens < MIN_ROUND_TOKENS || round.served < this.slots / 2) return;
    this.round = newRound();
    const isStillFalling = round.slots < 0.9 * this.slots && this.slots < 0.7 * this.peakSlots;
    // A wait that sending less does not shorten is not our queue: prompts have grown, or other users share the server.
    const isNotOurQueue = isStillFalling || round.slots < 0.4 * this.peakSlots;
    const hasWaited = round.quickestMs > 1.5 * this.quickestMs;
    if (hasWaited && isNotOurQueue) this.quickestMs = round.quickestMs;
    this.slots = round.slots;
    // The first calls leave together and arrive in any order, so their rounds count too many.
    if (++this.rounds > 2)
      this.peakSlots = hasWaited && !isNotOurQueue ? Math.max(this.peakSlots, this.slots) : this.slots;
  }

  /** The calls that are being answered, in whatever order they were started. A plain call goes by the next stream. */
  private answering(): number {
    let [count, hasStarted] = [0, false];
    for (const call of this.calls.toReversed()) {
      if (call.isStreamed) hasStarted = call.hasStarted === true;
      if (hasStarted && call.servedAt === undefined) count++;
    }
    return count;
  }
}

function newRound(): { tokens: number; served: number; slots: number; quickestMs: number } {
  return { tokens: 0, served: 0, slots: 0, quickestMs: Infinity };
}
