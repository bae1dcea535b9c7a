// Folding reduces a character to a plain lower-case letter, or to one of these codes. No letter is this small.
const UNSEEN = 0;
/** An accent or apostrophe, which is skipped without ending the word. */
const SILENT = 1;
/** Needs the slow path: it folds to several letters, is half of a surrogate pair, or is a word by itself. */
const SPECIAL = 2;
/** Ends a word. */
const BREAK = 3;

const LETTER = /[\p{L}\p{N}]/u;
const ACCENT_OR_APOSTROPHE = /[\p{M}'’ʼ]/u;
export const UNSPACED_SCRIPT =
  /[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}\p{sc=Yi}]/u;

/** The segmenter's time grows faster than its input, so it is given a long run in pieces. */
const UNSPACED_RUN = new RegExp(`(${UNSPACED_SCRIPT.source}{1,500})`, 'u');
const segmenter = new Intl.Segmenter('en', { granularity: 'word' });

const unitFolds = new Uint16Array(0x10000);
let units = new Uint16Array(1024);
let unitBytes = Buffer.from(units.buffer);
const pointFolds = new Map<number, number[]>();

function foldPoint(point: number): number[] {
  let folds = pointFolds.get(point);
  if (folds) return folds;
  // Lower case, then upper, then lower again makes ẞ, ß and SS the same, and both forms of sigma too.
  const cased = String.fromCodePoint(point).normalize('NFKD').toLowerCase().toUpperCase();
  folds = Array.from(cased).flatMap((character) => {
    if (ACCENT_OR_APOSTROPHE.test(character)) return [SILENT];
    if (!LETTER.test(character)) return [BREAK];
    const letter = character.toLowerCase().codePointAt(0) as number;
    return UNSPACED_SCRIPT.test(character) ? [BREAK, letter, BREAK] : [letter];
  });
  pointFolds.set(point, folds);
  return folds;
}

function foldUnit(unit: number): void {
  const [only = SPECIAL, ...more] = unit >= 0xd800 && unit <= 0xdfff ? [] : foldPoint(unit);
  unitFolds[unit] = more.length > 0 || only > 0xffff ? SPECIAL : only;
}

const BASE = 0x01000193;

/** `BASE` to the power of `length`, which `FoldedText.hash` needs for a stretch of that many letters. */
export function weightOf(length: number): number {
  let weight = 1;
  for (let rest = length, square = BASE; rest > 0; rest >>= 1, square = Math.imul(square, square)) {
    if (rest & 1) weight = Math.imul(weight, square);
  }
  return weight;
}

const WORD_WEIGHTS = Int32Array.from({ length: 64 }, (_, length) => weightOf(length));

/** Spreads a hash over all 32 bits. */
export function scramble(hash: number): number {
  const mixed = Math.imul(hash ^ (hash >>> 16), 0x85ebca6b);
  return Math.imul(mixed ^ (mixed >>> 13), 0xc2b2ae35);
}

/**
 * Text reduced to its letters and digits, without case, accents, spacing or punctuation, and where its words start.
 * In a script written without spaces, `append` counts each character as a word.
 * It holds numbers, not strings, and is cleared and filled again: gigabytes pass through one instance.
 */
export class FoldedText {
  letterCount = 0;
  wordCount = 0;
  /** `prefixes[i]` is the polynomial hash of the first `i` letters. */
  prefixes = new Int32Array(1024);
  /** Word `i` is the letters from `starts[i]` up to `starts[i + 1]`. */
  starts = new Int32Array(1024);
  private opensWord = 1;

  clear(): this {
    this.letterCount = this.wordCount = 0;
    return this;
  }

  append(text: string): this {
    if (units.length < text.length) {
      units = new Uint16Array(2 * text.length);
      unitBytes = Buffer.from(units.buffer);
    }
    // Reading a typed array is faster than charCodeAt, which must ask how each string is stored.
    unitBytes.write(text, 'utf16le');
    this.opensWord = 1;
    for (let at = 0; (at = this.appendPlain(at, text.length)) < text.length;) {
      const unit = units[at] as number;
      if (unitFolds[unit] === UNSEEN) {
        foldUnit(unit);
        continue;
      }
      const point = text.codePointAt(at) as number;
      at += point > 0xffff ? 2 : 1;
      if (unitFolds[unit] === SPECIAL) this.appendFolds(foldPoint(point));
    }
    this.starts[this.wordCount] = this.letterCount;
    return this;
  }

  /** Like `append`, but it finds the real words of scripts without spaces, with a dictionary. That is far slower. */
  appendByDictionary(text: string): this {
    for (const [index, part] of text.normalize('NFC').split(UNSPACED_RUN).entries()) {
      if (index % 2 === 0) {
        this.append(part);
        continue;
      }
      for (const { segment } of segmenter.segment(part)) {
        const wordsBefore = this.wordCount;
        this.append(segment);
        this.wordCount = Math.min(this.wordCount, wordsBefore + 1);
        this.starts[this.wordCount] = this.letterCount;
      }
    }
    return this;
  }

  /** Appends letters and breaks up to the first character of another kind, and returns its position. This is the hot loop. */
  private appendPlain(from: number, to: number): number {
    this.reserve(to - from);
    const { prefixes, starts } = this;
    const source = units;
    let { letterCount: letters, wordCount: words, opensWord } = this;
    let hash = prefixes[letters] as number;
    let at = from;
    for (; at < to; at++) {
      const fold = unitFolds[source[at] as number] as number;
      if (fold < BREAK) break;
      // All ones for a letter, zero for a break. A branch here would be mispredicted at every word's end.
      const letter = (BREAK - fold) >> 31;
      starts[words] = letters;
      words = (words + (opensWord & letter)) | 0;
      opensWord = letter + 1;
      letters = (letters - letter) | 0;
      prefixes[letters] = hash = (Math.imul(hash, ((BASE - 1) & letter) | 1) + (fold & letter)) | 0;
    }
    this.letterCount = letters;
    this.wordCount = words;
    this.opensWord = opensWord;
    return at;
  }

  private appendFolds(folds: number[]): void {
    this.reserve(folds.length);
    for (const fold of folds) {
      if (fold === BREAK) this.opensWord = 1;
      if (fold <= BREAK) continue;
      if (this.opensWord) this.starts[this.wordCount++] = this.letterCount;
      this.opensWord = 0;
      this.prefixes[this.letterCount + 1] = Math.imul(this.prefixes[this.letterCount++] as number, BASE) + fold;
    }
  }

  start(word: number): number {
    return this.starts[word] as number;
  }

  letter(at: number): number {
    return this.hash(at, 1, BASE);
  }

  hash(from: number, length: number, weight = weightOf(length)): number {
    return ((this.prefixes[from + length] as number) - Math.imul(this.prefixes[from] as number, weight)) | 0;
  }

  /** The hash of `count` words, from word `first`. */
  wordHash(first: number, count = 1): number {
    const from = this.start(first);
    const length = this.start(first + count) - from;
    return scramble(this.hash(from, length, length < 64 ? WORD_WEIGHTS[length] : undefined));
  }

  private reserve(more: number): void {
    const needed = this.letterCount + more + 1;
    if (needed <= this.prefixes.length) return;
    const grown = (old: Int32Array): Int32Array<ArrayBuffer> => {
      const next = new Int32Array(2 * needed);
      next.set(old);
      return next;
    };
    this.prefixes = grown(this.prefixes);
    this.starts = grown(this.starts);
  }
}
