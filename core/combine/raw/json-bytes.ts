// DuckDB parses the JSON. These passes only find where rows end, so that a file can be converted in parallel, and fix
// lone surrogates, which DuckDB rejects. They work on bytes, in place: a streaming parser is many times slower.
import { InputError } from '../../errors.ts';

const [QUOTE, BACKSLASH, COMMA, SPACE, OPEN_LIST, CLOSE_LIST, OPEN_OBJECT, CLOSE_OBJECT, NEWLINE] = [
  0x22, 0x5c, 0x2c, 0x20, 0x5b, 0x5d, 0x7b, 0x7d, 0x0a,
] as const;

/** Whether an odd number of backslashes stands before `at`, looking no further back than `from`. */
function isEscaped(bytes: Buffer, at: number, from = 0): boolean {
  let start = at;
  while (start > from && bytes[start - 1] === BACKSLASH) start--;
  return (at - start) % 2 === 1;
}

/** Rewrites one JSON array, block by block, as one item per line. */
export class ArrayToLines {
  private depth = 0;
  private inString = false;
  /** 1 if the last block ended in a backslash that escapes the next byte. */
  private skip = 0;

  rewrite(bytes: Buffer): void {
    let { depth, inString, skip: at } = this;
    if (bytes.length > 0) this.skip = 0;
    while (at < bytes.length) {
      if (inString) {
        let end = bytes.indexOf(QUOTE, at);
        while (end >= 0 && isEscaped(bytes, end, at)) end = bytes.indexOf(QUOTE, end + 1);
        if (end < 0) {
          this.skip = isEscaped(bytes, bytes.length, at) ? 1 : 0;
          break;
        }
        inString = false;
        at = end + 1;
        continue;
      }
      const byte = bytes[at];
      if (byte === QUOTE) inString = true;
      else if (byte === NEWLINE) bytes[at] = SPACE;
      else if (byte === COMMA && depth === 1) bytes[at] = NEWLINE;
      else if (byte === OPEN_LIST || byte === OPEN_OBJECT) {
        if (++depth === 1 && byte === OPEN_LIST) bytes[at] = SPACE;
      } else if (byte === CLOSE_LIST || byte === CLOSE_OBJECT) {
        if (--depth === 0 && byte === CLOSE_LIST) bytes[at] = NEWLINE;
      }
      at++;
    }
    this.depth = depth;
    this.inString = inString;
  }

  end(): void {
    if (this.depth !== 0 || this.inString) throw new InputError('its JSON array never ends, so it is cut short');
  }
}

const PAIR = /^\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}/i;
const HALF = /^\\ud[89a-f][0-9a-f]{2}/i;

/** Turns the escape of each lone surrogate in whole lines of JSON into that of U+FFFD, which is as long. */
export function replaceLoneSurrogates(lines: Buffer): void {
  for (let at = lines.indexOf('\\u'); at >= 0; at = lines.indexOf('\\u', at)) {
    if (isEscaped(lines, at)) at += 2;
    // Text in other scripts is one escape after another, and stepping through them costs less than a search for each.
    else {
      do {
        const next = ((lines[at + 2] ?? 0) | 0x20) === 0x64 ? lines.toString('latin1', at, at + 12) : '';
        if (next && PAIR.test(next)) at += 6;
        else if (next && HALF.test(next)) lines.write('fffd', at + 2, 'latin1');
        at += 6;
      } while (lines[at] === BACKSLASH && lines[at + 1] === 0x75);
    }
  }
}

/** The start and end of each line that is not blank. */
export function* rowsOf(lines: Buffer): Generator<[number, number]> {
  for (let start = 0, end; start < lines.length; start = end + 1) {
    end = lines.indexOf(NEWLINE, start);
    if (end < 0) end = lines.length;
    let first = start;
    while (first < end && (lines[first] ?? 0) <= SPACE) first++;
    if (first < end) yield [start, end];
  }
}
