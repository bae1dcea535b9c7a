import { scramble, type FoldedText } from './folded-text.ts';

export const BAND_COUNT = 8;
const BAND_SIZE = 8;
const BINS = BAND_COUNT * BAND_SIZE;
const EMPTY = 0x7fffffff;
const minima = new Int32Array(BINS);

/**
 * MinHash bands over runs of three words (one permutation, densified). Two texts share a band 99 times in 100 when
 * 90% of their runs are the same, and 3 times in 100 when half are. Undefined for a text with no words.
 */
export function similarityBands(text: FoldedText): number[] | undefined {
  if (text.wordCount === 0) return undefined;
  minima.fill(EMPTY);
  const run = Math.min(3, text.wordCount);
  for (let word = 0; word + run <= text.wordCount; word++) {
    const hash = text.wordHash(word, run);
    const bin = hash >>> 26;
    if (hash >> 1 < (minima[bin] as number)) minima[bin] = hash >> 1;
  }
  const bands = [];
  for (let band = 0; band < BAND_COUNT; band++) {
    let high = 0;
    let low = 0;
    for (let bin = band * BAND_SIZE; bin < (band + 1) * BAND_SIZE; bin++) {
      let value = minima[bin] as number;
      for (let step = bin + 1; value === EMPTY; step += BINS) value = minima[scramble(step) >>> 26] as number;
      high = scramble(high ^ value);
      low = scramble((low + value + 1) | 0);
    }
    // 53 bits, which a DOUBLE holds exactly.
    bands.push((high >>> 11) * 2 ** 32 + (low >>> 0));
  }
  return bands;
}

export const DIVERSITY_DRAW = 1000;

/** Word counts in fixed memory. They do not depend on the order in which texts arrive. */
export class Vocabulary {
  private readonly counts = new Uint32Array(1 << 20);
  private total = 0;

  add(text: FoldedText): void {
    for (let word = 0; word < text.wordCount; word++) (this.counts[text.wordHash(word) >>> 12] as number)++;
    this.total += text.wordCount;
  }

  /**
   * HD-D: the different words to expect among `DIVERSITY_DRAW` drawn at random. Unlike a count of distinct words,
   * it can be compared between datasets of different sizes. Null with too few words.
   */
  diversity(): number | null {
    if (this.total < DIVERSITY_DRAW) return null;
    const wordsByCount = new Map<number, number>();
    for (const count of this.counts) if (count > 0) wordsByCount.set(count, (wordsByCount.get(count) ?? 0) + 1);
    let expected = 0;
    for (const [count, words] of wordsByCount) {
      let missed = 1;
      for (let drawn = 0; drawn < DIVERSITY_DRAW && missed > 0; drawn++) missed *= 1 - count / (this.total - drawn);
      expected += words * (1 - missed);
    }
    return Math.round(expected);
  }
}

/** The number of different words in a text. */
export function distinctWords(text: FoldedText): number {
  const seen = new Set<number>();
  for (let word = 0; word < text.wordCount; word++) seen.add(text.wordHash(word) >> 1);
  return seen.size;
}
