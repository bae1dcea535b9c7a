// Near-duplicates are found with MinHash. Each text gets a few numbers, its "bands", and similar texts are likely to
// have one in common. Grouping by band then finds them without comparing every pair.
import { scramble, type FoldedText } from './folded-text.ts';

const BINS = 64;
const EMPTY = 0x7fffffff;
const minima = new Int32Array(BINS);

export const CONVERSATION_BANDS = 8;
const OPENING_BANDS = 16;
/** An opening is compared by this many of its first words. */
const MAX_OPENING_WORDS = 200;

/**
 * Bands over runs of three words. Two texts share one 99 times in 100 when 90% of their runs are the same, and 3 times
 * in 100 when half are. It is undefined for a text with no words.
 */
export function conversationBands(text: FoldedText): number[] | undefined {
  if (text.wordCount === 0) return undefined;
  minima.fill(EMPTY);
  const run = Math.min(3, text.wordCount);
  for (let word = 0; word + run <= text.wordCount; word++) keepIfSmallest(text.wordHash(word, run));
  return bandsOfMinima(CONVERSATION_BANDS);
}

export interface OpeningSketch {
  /** The hashes of its different words and pairs of words. */
  features: number[];
  bands: number[];
}

/**
 * An opening is too short for its bands to decide. They are made narrow enough to find 99 in 100 pairs that share 70%
 * of their features, and the features of each such pair are then compared exactly.
 */
export function openingSketch(text: FoldedText, wordCount: number): OpeningSketch | undefined {
  const words = Math.min(wordCount, MAX_OPENING_WORDS);
  if (words === 0) return undefined;
  const features = new Set<number>();
  for (let word = 0; word < words; word++) {
    features.add(text.wordHash(word));
    if (word > 0) features.add(text.wordHash(word - 1, 2));
  }
  minima.fill(EMPTY);
  for (const hash of features) keepIfSmallest(hash);
  return { features: [...features], bands: bandsOfMinima(OPENING_BANDS) };
}

/** One hash function serves for all bins: its top bits choose the bin ("one-permutation hashing"). */
function keepIfSmallest(hash: number): void {
  const bin = hash >>> 26;
  if (hash >> 1 < (minima[bin] as number)) minima[bin] = hash >> 1;
}

function bandsOfMinima(count: number): number[] {
  const size = BINS / count;
  const bands = [];
  for (let band = 0; band < count; band++) {
    let high = 0;
    let low = band;
    for (let bin = band * size; bin < (band + 1) * size; bin++) {
      let value = minima[bin] as number;
      // A short text leaves bins empty. Each borrows from another bin, chosen in the same way for every text.
      for (let step = bin + 1; value === EMPTY; step += BINS) value = minima[scramble(step) >>> 26] as number;
      high = scramble(high ^ value);
      low = scramble((low + value + 1) | 0);
    }
    // This has 53 bits, which a DOUBLE holds exactly.
    bands.push((high >>> 11) * 2 ** 32 + (low >>> 0));
  }
  return bands;
}
