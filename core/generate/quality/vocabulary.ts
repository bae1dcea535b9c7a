import type { FoldedText } from './folded-text.ts';
import { HashSet } from './hash-set.ts';

export const DIVERSITY_DRAW = 1000;

const slotOf = (text: FoldedText, word: number): number => text.wordHash(word) >>> 12;

/** A text's words in the compact form that `Vocabulary.remove` takes. */
export function packWords(text: FoldedText): Uint8Array {
  return new Uint8Array(Uint32Array.from({ length: text.wordCount }, (_, word) => slotOf(text, word)).buffer);
}

/** Word counts in fixed memory. They do not depend on the order in which texts arrive. */
export class Vocabulary {
  private readonly counts = new Uint32Array(1 << 20);
  private total = 0;

  add(text: FoldedText): void {
    for (let word = 0; word < text.wordCount; word++) (this.counts[slotOf(text, word)] as number)++;
    this.total += text.wordCount;
  }

  /** Takes a text that was added out again, given its `packWords`. */
  remove(packed: Uint8Array): void {
    const slots = new Uint32Array(Uint8Array.from(packed).buffer);
    for (const slot of slots) (this.counts[slot] as number)--;
    this.total -= slots.length;
  }

  /**
   * The measure known as HD-D: how many different words to expect among `DIVERSITY_DRAW` drawn at random. Unlike a
   * count of distinct words, it can be compared between datasets of different sizes. It is null with too few words.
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

const seen = new HashSet();

/** The number of different words in a text. */
export function distinctWords(text: FoldedText): number {
  seen.reset(text.wordCount);
  let count = 0;
  for (let word = 0; word < text.wordCount; word++) if (seen.add(text.wordHash(word))) count++;
  return count;
}
