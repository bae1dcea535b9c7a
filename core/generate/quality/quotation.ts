import { FoldedText, weightOf } from './folded-text.ts';

export interface QuotationRule {
  /** This many consecutive words of a source are a quotation. */
  run: number;
  /** So is the whole of a shorter source, if it has at least this many, which must be 3 or more. */
  whole: number;
}

/** What keeps a row out of a release. */
export const RELEASE_RULE: QuotationRule = { run: 40, whole: 15 };

const SPREAD = 0x9e3779b1;
/** The text is looked up at every third letter, so a passage is entered from each of its first three. */
const STRIDE = 3;

/**
 * Finds quotations of one source, by Rabin-Karp over letters, so that respacing a quotation does not hide it.
 * Every passage that would be a quotation is entered in a table under its first letters. The text is then read once.
 */
export class QuotationFinder {
  private readonly source = new FoldedText();
  private sourceText = '';
  private passageWords = 0;
  private passageCount = 0;
  /** How many letters of each passage are entered: as many as the shortest allows. */
  private headLength = 0;
  /** Open addressing, with 0 for a free slot; kept sparse, so that most look-ups end at once. */
  private heads = new Int32Array(0);
  private shift = 0;
  /** First letters by length, then by hash. Built only once a head has matched, which is rare. */
  private passages?: Map<number, Map<number, number[]>>;
  private readonly rule: QuotationRule;

  constructor(rule: QuotationRule) {
    this.rule = rule;
  }

  /** Costs nothing when the source is the same as last time, as a system prompt mostly is. */
  of(sourceText: string): this {
    if (sourceText === this.sourceText) return this;
    this.sourceText = sourceText;
    this.passages = undefined;
    const { wordCount } = this.source.clear().append(sourceText);
    this.passageWords = Math.min(wordCount, this.rule.run);
    this.passageCount = wordCount < this.rule.whole ? 0 : wordCount - this.passageWords + 1;
    if (this.passageCount > 0) this.enterHeads();
    return this;
  }

  /** Whether `text` quotes the source. */
  isIn(text: FoldedText): boolean {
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

  private passageLength(word: number): number {
    return this.source.start(word + this.passageWords) - this.source.start(word);
  }

  private enterHeads(): void {
    const { source, passageCount } = this;
    let headLength = source.letterCount;
    for (let word = 0; word < passageCount; word++) headLength = Math.min(headLength, this.passageLength(word));
    headLength -= STRIDE - 1;
    const shift = Math.min(22, Math.clz32(passageCount * STRIDE * (passageCount < 4096 ? 16 : 2)));
    const mask = -1 >>> shift;
    const heads = this.heads.length > mask ? this.heads.fill(0, 0, mask + 1) : new Int32Array(mask + 1);
    const weight = weightOf(headLength);
    for (let word = 0; word < passageCount; word++) {
      for (let skipped = 0; skipped < STRIDE; skipped++) {
        const head = source.hash(source.start(word) + skipped, headLength, weight);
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
    for (let word = 0; word < this.passageCount; word++) {
      const from = this.source.start(word);
      const length = this.passageLength(word);
      const hash = this.source.hash(from, length);
      const byHash = passages.get(length) ?? new Map<number, number[]>();
      const firstLetters = byHash.get(hash) ?? [];
      firstLetters.push(from);
      passages.set(length, byHash.set(hash, firstLetters));
    }
    return passages;
  }
}
