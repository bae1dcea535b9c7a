import { FoldedText, scramble, UNSPACED_SCRIPT } from '../../generate/quality/folded-text.ts';

// In a script without spaces, each character is listed by itself and weighs the share of a word that it typically is.
const WORD_WEIGHT = 12;
const HAN_WEIGHT = 8;
const LETTER_OR_SYLLABLE_WEIGHT = 4;

/** The weight of a run of eight words. */
export const RUN_WEIGHT = 8 * WORD_WEIGHT;
/** Where scripts mix, a run's last word can take it past `RUN_WEIGHT`. */
export const MAX_RUN_WEIGHT = RUN_WEIGHT + WORD_WEIGHT;

const HAN = /[\p{sc=Han}\p{sc=Yi}]/u;
const FIRST_UNSPACED_LETTER = 0x0e00;
const weightsByLetter = new Map<number, number>();

function weightOfWordStartingWith(letter: number): number {
  if (letter < FIRST_UNSPACED_LETTER) return WORD_WEIGHT;
  return weightsByLetter.getOrInsertComputed(letter, () => {
    const character = String.fromCodePoint(letter);
    if (HAN.test(character)) return HAN_WEIGHT;
    return UNSPACED_SCRIPT.test(character) ? LETTER_OR_SYLLABLE_WEIGHT : WORD_WEIGHT;
  });
}

/** The words of several texts, end to end, as hashes that ignore case, accents, spacing and punctuation. */
export class WordList {
  length = 0;
  hashes = new Int32Array(1024);
  private weights = new Uint8Array(1024);
  /** Text `i` is the words from `textStarts[i]` up to `textStarts[i + 1]`. */
  private readonly textStarts = [0];
  private readonly folded = new FoldedText();

  get textCount(): number {
    return this.textStarts.length - 1;
  }

  clear(): this {
    this.length = 0;
    this.textStarts.length = 1;
    return this;
  }

  add(text: string): void {
    const folded = this.folded.clear().append(text);
    this.reserve(folded.wordCount);
    for (let word = 0; word < folded.wordCount; word++) {
      this.hashes[this.length] = folded.wordHash(word);
      this.weights[this.length++] = weightOfWordStartingWith(folded.letter(folded.start(word)));
    }
    this.textStarts.push(this.length);
  }

  rangeOf(text: number): [from: number, to: number] {
    return [this.textStarts[text] as number, this.textStarts[text + 1] as number];
  }

  /** Visits the shortest stretch that weighs eight words from each position on, as far as such a stretch fits. */
  forEachRun(from: number, to: number, visit: (start: number, end: number) => void): void {
    const { weights } = this;
    for (let start = from, end = from, weight = 0; ; weight -= weights[start++] as number) {
      while (weight < RUN_WEIGHT && end < to) weight += weights[end++] as number;
      if (weight < RUN_WEIGHT) return;
      visit(start, end);
    }
  }

  weightOf(from: number, to: number): number {
    let weight = 0;
    for (let at = from; at < to; at++) weight += this.weights[at] as number;
    return weight;
  }

  hashOf(from: number, to: number): number {
    let hash = 0;
    for (let at = from; at < to; at++) hash = (Math.imul(hash, 31) + (this.hashes[at] as number)) | 0;
    return scramble(hash);
  }

  /** Whether `other` has these same words from `otherFrom` on. */
  matches(from: number, to: number, other: WordList, otherFrom: number): boolean {
    for (let at = from; at < to; at++) if (this.hashes[at] !== other.hashes[otherFrom + at - from]) return false;
    return true;
  }

  private reserve(more: number): void {
    if (this.length + more <= this.hashes.length) return;
    const size = Math.ceil(1.5 * (this.length + more));
    this.hashes = new Int32Array(this.hashes.buffer.transfer(size * Int32Array.BYTES_PER_ELEMENT));
    this.weights = new Uint8Array(this.weights.buffer.transfer(size));
  }
}
