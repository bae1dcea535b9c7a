const MOST_DOUBTS = 16;
/** The share of calls refused is measured over this many refusals. */
const SAMPLE = 32;

/**
 * An overloaded service refuses a share of everybody's calls. Cutting the ceiling for those would end at one call in
 * flight, with the same share refused. The sign of them is that cuts do not stop the refusals.
 */
export class ChanceRefusals {
  /** While chance is blamed, the largest share of refusals that it can account for. */
  private mostShare?: number;
  private wasWrong = false;
  /** The sequence numbers of the latest calls refused. */
  private readonly sample: number[] = [];
  /** Since the ceiling began to fall: from where, and the refusals that its cuts should have prevented. */
  private descent = { from: 0, doubts: 0 };
  private servedSinceDoubt = false;

  get areBlamed(): boolean {
    return this.mostShare !== undefined;
  }

  private get share(): number {
    return this.sample.length / (Math.max(...this.sample) - Math.min(...this.sample) + 1);
  }

  beginDescent(from: number): void {
    this.descent = { from, doubts: 0 };
  }

  served(): void {
    this.servedSinceDoubt = true;
  }

  rejected(sequence: number): void {
    if (this.sample.push(sequence) > SAMPLE) this.sample.shift();
    if (this.mostShare === undefined || this.share <= this.mostShare) return;
    // More calls brought a larger share of refusals, so they were ours after all.
    this.mostShare = undefined;
    this.wasWrong = true;
  }

  /** A call was refused among accepted ones, under a ceiling that was cut to prevent that. */
  doubt(ceiling: number): void {
    const { descent, wasWrong } = this;
    // A burst's refusals arrive out of order, and would each count.
    if (!this.servedSinceDoubt || ceiling > Math.max((wasWrong ? 0.75 : 0.99) * descent.from - 1, 1)) return;
    this.servedSinceDoubt = false;
    if (++descent.doubts < Math.min(ceiling + 4, wasWrong ? Infinity : MOST_DOUBTS)) return;
    descent.doubts = 0;
    // Chance that refused most calls would have cut the ceiling to almost nothing by now.
    this.mostShare = Math.min(1.6 * this.share + 0.05, ceiling > 8 ? 0.6 : 0.95);
  }
}
