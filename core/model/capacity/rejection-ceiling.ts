import { RandomRejections } from './random-rejections.ts';

/** A known ceiling is tested again after this many replies. A test costs two rejections, which is about 2% of calls. */
const HOLD_REPLIES = 100;
const MIN_HOLD_REPLIES = 8;

/**
 * Sizes the calls in flight for an endpoint that answers overload with 429s. What it accepted when it began to reject
 * is its capacity, so the ceiling goes there and not to half: halving would idle a quarter of it on average.
 */
export class RejectionCeiling {
  value = Infinity;
  private readonly random = new RandomRejections();
  private floor = 1;
  private lastCeiling = Infinity;
  private holdReplies = MIN_HOLD_REPLIES;
  private servedSinceCut = Infinity;

  get seemsRandom(): boolean {
    return this.random.areLikely;
  }

  private get isHolding(): boolean {
    return this.servedSinceCut <= this.holdReplies && !this.seemsRandom;
  }

  served(inFlight: number): void {
    this.random.served();
    this.servedSinceCut++;
    if (this.isHolding || inFlight + 1 < this.value) return;
    // The first few steps are spaced out, so that a ceiling that still holds is found again with one call too many.
    const steps = this.servedSinceCut - this.holdReplies;
    if (this.seemsRandom || steps > 12 || steps % 4 === 1) this.value++;
  }

  /** `inFlight` leaves the rejected call out. `streak` is how many calls have been rejected in a row. */
  rejected(sequence: number, inFlight: number, streak: number): void {
    this.random.rejected(sequence);
    if (streak === 1) {
      // However many calls of a burst are rejected, the ceiling is at most halved.
      this.floor = Math.max(1, Math.floor(Math.min(this.value, inFlight + 1) / 2));
      if (this.isHolding) this.random.cutDidNotHelp(this.value);
    }
    // One rejection among accepted calls may be random. The next call tests it.
    if (streak === 1 || this.seemsRandom) return;
    this.value = Math.max(this.floor, Math.min(this.value, inFlight));
    if (!this.isHolding || this.value > this.lastCeiling) this.random.beginDescent(this.value);
    if (this.servedSinceCut > 0) {
      const same = this.value > 0.6 * this.lastCeiling && this.value < 1.5 * this.lastCeiling;
      // A large endpoint is sent several calls before the first rejection arrives, so a test there costs more.
      const max = Math.max(HOLD_REPLIES, 2 * this.value);
      this.holdReplies = same
        ? Math.min(4 * this.holdReplies, max)
        : Math.min(Math.max(this.value, MIN_HOLD_REPLIES), HOLD_REPLIES);
    }
    this.lastCeiling = this.value;
    this.servedSinceCut = 0;
  }
}
