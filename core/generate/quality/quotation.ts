import { FoldedText, UNSPACED_SCRIPT, weightOf } from './folded-text.ts';
import { HashSet } from './hash-set.ts';

export interface QuotationRule {
  /** This many consecutive words of a source are a quotation. */
  run: number;
  /** So is the whole of a shorter source, if it has at least this many, which must be 3 or more. */
  whole: number;
}

/** What keeps a row out of a release. */
export const RELEASE_RULE: QuotationRule = { run: 40, whole: 15 };

/** The text is looked up at every third letter, so a passage is entered from each of its first three. */
const STRIDE = 3;
/**
 * Before that, both texts are sampled far more thinly. The two steps have no common factor, so in any stretch of
 * `SAMPLE_CYCLE` letters that the texts share, a sample of each starts at the same letter.
 */
const [SOURCE_STEP, TEXT_STEP] = [3, 16];
const SAMPLE_CYCLE = SOURCE_STEP * TEXT_STEP;
const SAMPLE_LENGTH = 32;
const SAMPLE_WEIGHT = weightOf(SAMPLE_LENGTH);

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
  private shortestPassage = 0;
  private readonly samples = new HashSet();
  private readonly heads = new HashSet();
  private hasHeads = false;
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
    this.shortestPassage = 2 ** 30;
    this.hasHeads = false;
    this.source.clear();
    for (const text of sources) this.addPassages(text);
    if (this.passageCount > 0) this.enterSamples();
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
    if (this.passageCount === 0 || !this.mayShareStretch(text)) return false;
    const headLength = this.shortestPassage - (STRIDE - 1);
    if (!this.hasHeads) this.enterHeads(headLength);
    const weight = weightOf(headLength);
    for (let at = 0; at + headLength <= text.letterCount; at += STRIDE) {
      if (!this.heads.has(text.hash(at, headLength, weight))) continue;
      for (let back = 0; back < STRIDE && back <= at; back++) if (this.passageAt(text, at - back)) return true;
    }
    return false;
  }

  /** False if the text cannot hold a passage, which settles nearly every conversation. */
  private mayShareStretch(text: FoldedText): boolean {
    // A shorter passage could fall between the samples.
    if (this.shortestPassage < SAMPLE_CYCLE + SAMPLE_LENGTH) return true;
    for (let at = 0; at + SAMPLE_LENGTH <= text.letterCount; at += TEXT_STEP) {
      if (this.samples.has(text.hash(at, SAMPLE_LENGTH, SAMPLE_WEIGHT))) return true;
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
      const length = source.start(word + words) - source.start(word);
      this.passageLengths[this.passageCount++] = length;
      if (length < this.shortestPassage) this.shortestPassage = length;
    }
  }

  private enterSamples(): void {
    const { source, samples } = this;
    samples.reset(Math.ceil(source.letterCount / SOURCE_STEP));
    for (let at = 0; at + SAMPLE_LENGTH <= source.letterCount; at += SOURCE_STEP) {
      samples.add(source.hash(at, SAMPLE_LENGTH, SAMPLE_WEIGHT));
    }
  }

  private enterHeads(headLength: number): void {
    const { source, heads, passageCount } = this;
    heads.reset(passageCount * STRIDE);
    const weight = weightOf(headLength);
    for (let at = 0; at < passageCount; at++) {
      const start = this.passageStarts[at] as number;
      for (let skipped = 0; skipped < STRIDE; skipped++) heads.add(source.hash(start + skipped, headLength, weight));
    }
    this.hasHeads = true;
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
