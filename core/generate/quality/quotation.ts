import { FoldedText, UNSPACED_SCRIPT, weightOf } from './folded-text.ts';

export interface QuotationRule {
  /** This many consecutive words of a source are a quotation. */
  run: number;
  /** So is the whole of a shorter source, if it has at least this many, which must be 3 or more. */
  whole: number;
}

/** What keeps a row out of a release. */
export const RELEASE_RULE: QuotationRule = { run: 40, whole: 15 };

/** The multiplier of Fibonacci hashing, which spreads heads over the table. */
const SPREAD = 0x9e3779b1;
/** The text is looked up at every third letter, so a passage is entered from each of its first three. */
const STRIDE = 3;

/**
 * Finds quotations of some sources with the Rabin-Karp algorithm. It compares letters, so new spacing hides nothing.
 * Every passage that would be a quotation goes into a hash table under its first letters, its "head". The text is then
 * read once, whatever the number of sources.
 */
export class QuotationFinder {
  private readonly source = new FoldedText();
  private sources: readonly string[] = [];
  /** Where each passage starts in `source`, and how many letters it has. Entries past `passageCount` are stale. */
  private readonly passageStarts: number[] = [];
  private readonly passageLengths: number[] = [];
  private passageCount = 0;
  /** The number of letters in a head, which is as many as the shortest passage allows. */
  private headLength = 0;
  /** A hash table with open addressing and 0 for a free slot. It is kept sparse, so that most look-ups end at once. */
  private heads = new Int32Array(0);
  private shift = 0;
  /** The passages' starts by length, then by hash. It is built only once a head has matched, which is rare. */
  private passages?: Map<number, Map<number, number[]>>;
  private confirmer?: QuotationFinder;
  private readonly rule: QuotationRule;
  private readonly byDictionary: boolean;

  constructor(rule: QuotationRule, byDictionary = false) {
    this.rule = rule;
    this.byDictionary = byDictionary;
  }

  /** Sets the sources. It costs nothing when they are the same as last time, as a system prompt mostly is. */
  of(...sources: string[]): this {
    if (sources.length === this.sources.length && sources.every((text, at) => text === this.sources[at])) return this;
    this.sources = sources;
    this.passages = undefined;
    this.passageCount = 0;
    this.source.clear();
    for (const text of sources) this.addPassages(text);
    if (this.passageCount > 0) this.enterHeads();
    return this;
  }

  /** Whether `text` quotes any of the sources. */
  isIn(text: FoldedText): boolean {
    if (!this.hasPassage(text)) return false;
    if (this.byDictionary || !this.sources.some((source) => UNSPACED_SCRIPT.test(source))) return true;
    // So far each character of a script without spaces has counted as a word. That is fast and misses nothing, but it
    // takes a few real words for a quotation. The slow count of real words is needed only now.
    this.confirmer ??= new QuotationFinder(this.rule, true);
    return this.confirmer.of(...this.sources).isIn(text);
  }

  private hasPassage(text: FoldedText): boolean {
    if (this.passageCount === 0) return false;
    const { heads, headLength, shift } = this;
    const { prefixes } = text;
    const weight = weightOf(headLength);
    const mask = -1 >>> shift;
    for (let at = 0, last = text.letterCount - headLength; at <= last; at += STRIDE) {
      const head = ((prefixes[at + headLength] as number) - Math.imul(prefixes[at] as number, weight)) | 0;
      for (let slot = Math.imul(head, SPREAD) >>> shift; heads[slot] !== 0; slot = (slot + 1) & mask) {
        if (heads[slot] !== (head | 1)) continue;
        for (let back = 0; back < STRIDE && back <= at; back++) if (this.passageAt(text, at - back)) return true;
      }
    }
    return false;
  }

  private addPassages(text: string): void {
    const { source, rule } = this;
    const first = source.wordCount;
    const { wordCount: end } = this.byDictionary ? source.appendByDictionary(text) : source.append(text);
    if (end - first < rule.whole) return;
    const words = Math.min(end - first, rule.run);
    for (let word = first; word + words <= end; word++) {
      this.passageStarts[this.passageCount] = source.start(word);
      this.passageLengths[this.passageCount++] = source.start(word + words) - source.start(word);
    }
  }

  private enterHeads(): void {
    const { source, passageCount } = this;
    let headLength = source.letterCount;
    for (let at = 0; at < passageCount; at++) headLength = Math.min(headLength, this.passageLengths[at] as number);
    headLength -= STRIDE - 1;
    const shift = Math.min(22, Math.clz32(passageCount * STRIDE * (passageCount < 4096 ? 16 : 2)));
    const mask = -1 >>> shift;
    const heads = this.heads.length > mask ? this.heads.fill(0, 0, mask + 1) : new Int32Array(mask + 1);
    const weight = weightOf(headLength);
    for (let at = 0; at < passageCount; at++) {
      for (let skipped = 0; skipped < STRIDE; skipped++) {
        const head = source.hash((this.passageStarts[at] as number) + skipped, headLength, weight);
        let slot = Math.imul(head, SPREAD) >>> shift;
        while (heads[slot] !== 0 && heads[slot] !== (head | 1)) slot = (slot + 1) & mask;
        heads[slot] = head | 1;
      }
    }
    this.heads = heads;
    this.headLength = headLength;
    this.shift = shift;
  }

  private passageAt(text: FoldedText, at: number): boolean {
    this.passages ??= this.listPassages();
    for (const [length, byHash] of this.passages) {
      if (at + length > text.letterCount) continue;
      for (const from of byHash.get(text.hash(at, length)) ?? []) {
        let same = 0;
        while (same < length && text.letter(at + same) === this.source.letter(from + same)) same++;
        if (same === length) return true;
      }
    }
    return false;
  }

  private listPassages(): Map<number, Map<number, number[]>> {
    const passages = new Map<number, Map<number, number[]>>();
    for (let at = 0; at < this.passageCount; at++) {
      const from = this.passageStarts[at] as number;
      const length = this.passageLengths[at] as number;
      const hash = this.source.hash(from, length);
      const byHash = passages.get(length) ?? new Map<number, number[]>();
      const starts = byHash.get(hash) ?? [];
      starts.push(from);
      passages.set(length, byHash.set(hash, starts));
    }
    return passages;
  }
}
