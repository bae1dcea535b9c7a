import { ChanceRefusals } from './chance-refusals.ts';

/** Replies between tries at a known ceiling. A try costs two rejections, so about 2% of calls are rejected. */
const PATIENCE = 100;
const FIRST_PATIENCE = 8;

/**
 * Sizes the calls in flight for an endpoint that answers overload with 429s. What it accepted when it began to refuse
 * is its capacity, so the ceiling goes there and not to half: halving would idle a quarter of it on average.
 */
export class RejectionCeiling {
  value = Infinity;
  private readonly chance = new ChanceRefusals();
  private floor = 1;
  private found = Infinity;
  private patience = FIRST_PATIENCE;
  private servedSinceCut = Infinity;

  get blamesChance(): boolean {
    return this.chance.areBlamed;
  }

  private get isHolding(): boolean {
    return this.servedSinceCut <= this.patience && !this.blamesChance;
  }

  served(inFlight: number): void {
    this.chance.served();
    this.servedSinceCut++;
    if (this.isHolding || inFlight + 1 < this.value) return;
    // The first few steps are spaced out, so that a ceiling that still holds is found again with one call too many.
    const steps = this.servedSinceCut - this.patience;
    if (this.blamesChance || steps > 12 || steps % 4 === 1) this.value++;
  }

  /** `inFlight` leaves the rejected call out. `run` is how many calls have been refused in a row. */
  rejected(sequence: number, inFlight: number, run: number): void {
    this.chance.rejected(sequence);
    if (run === 1) {
      // However many calls a burst refuses, it halves the ceiling at most.
      this.floor = Math.max(1, Math.floor(Math.min(this.value, inFlight + 1) / 2));
      if (this.isHolding) this.chance.doubt(this.value);
    }
    // One refusal among accepted calls may be chance. The next call tests it.
    if (run === 1 || this.blamesChance) return;
    this.value = Math.max(this.floor, Math.min(this.value, inFlight));
    if (!this.isHolding || this.value > this.found) this.chance.beginDescent(this.value);
    if (this.servedSinceCut > 0) {
      const same = this.value > 0.6 * this.found && this.value < 1.5 * this.found;
      // A large endpoint is sent several calls before the first refusal is heard, so a try there costs more.
      const most = Math.max(PATIENCE, 2 * this.value);
      this.patience = same
        ? Math.min(4 * this.patience, most)
        : Math.min(Math.max(this.value, FIRST_PATIENCE), PATIENCE);
    }
    this.found = this.value;
    this.servedSinceCut = 0;
  }
}
