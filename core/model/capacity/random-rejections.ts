const MAX_FAILED_CUTS = 16;
/** The share of calls that are rejected is measured over this many rejections. */
const SAMPLE_SIZE = 32;

/**
 * Recognises an overloaded service, which rejects a share of everybody's calls at random. Lowering the ceiling for those
 * would end at one call in flight, with the same share rejected. The sign is that lowering it does not stop them.
 */
export class RandomRejections {
  /** While the rejections seem random, the largest share of calls that this can explain. */
  private maxShare?: number;
  private wasWrong = false;
  /** The sequence numbers of the latest rejected calls. */
  private readonly sample: number[] = [];
  /** Where the ceiling began to fall, and how many rejections have come since that its cuts should have prevented. */
  private descent = { from: 0, failedCuts: 0 };
  private servedSinceFailedCut = false;

  get areLikely(): boolean {
    return this.maxShare !== undefined;
  }

  private get share(): number {
    return this.sample.length / (Math.max(...this.sample) - Math.min(...this.sample) + 1);
  }

  beginDescent(from: number): void {
    this.descent = { from, failedCuts: 0 };
  }

  served(): void {
    this.servedSinceFailedCut = true;
  }

  rejected(sequence: number): void {
    if (this.sample.push(sequence) > SAMPLE_SIZE) this.sample.shift();
    if (this.maxShare === undefined || this.share <= this.maxShare) return;
    // More calls brought a larger share of rejections, so our own load was the cause after all.
    this.maxShare = undefined;
    this.wasWrong = true;
  }

  /** A call was rejected among accepted ones, under a ceiling that was cut to prevent that. */
  cutDidNotHelp(ceiling: number): void {
    const { descent, wasWrong } = this;
    // The rejections of one burst arrive out of order, and would each count.
    if (!this.servedSinceFailedCut || ceiling > Math.max((wasWrong ? 0.75 : 0.99) * descent.from - 1, 1)) return;
    this.servedSinceFailedCut = false;
    if (++descent.failedCuts < Math.min(ceiling + 4, wasWrong ? Infinity : MAX_FAILED_CUTS)) return;
    descent.failedCuts = 0;
    // If most calls were rejected at random, the ceiling would have fallen to almost nothing by now.
    this.maxShare = Math.min(1.6 * this.share + 0.05, ceiling > 8 ? 0.6 : 0.95);
  }
}
