// DuckDB parses the CSV. This pass only finds where rows end, so that a file can be converted in parallel.
import { createReadStream } from 'node:fs';
import type { CsvHeader } from './csv-header.ts';
import { ScatteredGroupError, type RawFile, type Reading } from './piece.ts';

const [QUOTE, LINE_FEED, RETURN, SPACE] = [0x22, 0x0a, 0x0d, 0x20];
/** Bounds the memory for remembering groups. A file with more is sorted into buckets on disk. */
const MAX_GROUPS = 5_000_000;

/** Offsets in the file. `end` is the first byte after the span. */
interface Span {
  start: number;
  end: number;
}

export interface RowRange extends Span {
  /** Blank lines are not counted. */
  rows: number;
  /** What DuckDB would reject or misread: lines of spaces, the CR of a CRLF, and the space after a delimiter. */
  skipped: Span[];
}

/** Byte ranges of whole rows, each about a piece long. With `groupsInPlace`, no group is in two of them. */
export async function* rowRanges(file: RawFile, header: CsvHeader, reading: Reading): AsyncGenerator<RowRange> {
  const { source, pieceBytes, groupsInPlace, signal } = reading;
  const keyColumn = groupsInPlace && source.group ? header.columnOf(source.group.by) : -1;
  // Grouping holds a piece in memory about twice.
  const maxBytes = source.group ? pieceBytes / 2 : pieceBytes;
  const rangeOfKey = new Map<number, RowRange>();
  const finished: RowRange[] = [];
  let range: RowRange = { start: header.bytes, end: header.bytes, rows: 0, skipped: [] };
  let lastKey: number | undefined;

  const scanner: RowScanner = new RowScanner(header, keyColumn, (end, key) => {
    if (keyColumn < 0 || key !== lastKey) {
      if (range.rows > 0 && range.end - range.start >= maxBytes) {
        finished.push(range);
        range = { start: range.end, end, rows: 0, skipped: [] };
      }
      if (keyColumn >= 0 && (rangeOfKey.getOrInsert(key, range) !== range || rangeOfKey.size > MAX_GROUPS)) {
        throw new ScatteredGroupError();
      }
    }
    lastKey = key;
    range.end = end;
    range.rows++;
    for (const span of scanner.skipped.splice(0)) range.skipped.push(span);
  });
  for await (const block of createReadStream(file.localPath, { start: header.bytes, highWaterMark: 1 << 20, signal })) {
    scanner.scan(block as Buffer);
    yield* finished.splice(0);
  }
  scanner.end();
  yield* finished;
  if (range.rows > 0) yield range;
}

/** A range's bytes, without its skipped spans. */
export async function* bytesOfRange(file: RawFile, { start, end, skipped }: RowRange): AsyncGenerator<Buffer> {
  let [offset, next] = [start, 0];
  for await (const chunk of createReadStream(file.localPath, { start, end: end - 1, highWaterMark: 1 << 20 })) {
    const block = chunk as Buffer;
    let [from, kept] = [0, 0];
    for (let span; (span = skipped[next]) && span.start < offset + block.length; next++) {
      kept += block.copy(block, kept, from, Math.max(span.start - offset, from));
      from = Math.min(span.end - offset, block.length);
      if (span.end > offset + block.length) break;
    }
    yield from === 0 ? block : block.subarray(0, kept + block.copy(block, kept, from));
    offset += block.length;
  }
}

/** Reports where each row ends, and a hash of its key. If two keys collide, the only cost is the slower way of grouping. */
class RowScanner {
  readonly skipped: Span[] = [];
  private readonly delimiter: number;
  private readonly isSpaced: boolean;
  private readonly lastOfLine: number;
  private readonly keyColumn: number;
  private readonly onRow: (end: number, key: number) => void;
  private offset: number;
  private lineStart: number;
  private lastReturn = -1;
  private cellStart = -1;
  private column = 0;
  private isQuoted = false;
  private isBlank = true;
  /** A quote opens quoted text at the start of a cell, and straight after a closing quote. */
  private mayOpen = true;
  private hashHigh = 0;
  private hashLow = 0;

  constructor(header: CsvHeader, keyColumn: number, onRow: RowScanner['onRow']) {
    this.delimiter = header.delimiter.charCodeAt(0);
    this.isSpaced = header.isSpaced;
    this.lastOfLine = header.lineEnd === '\r' ? RETURN : LINE_FEED;
    this.offset = this.lineStart = header.bytes;
    this.keyColumn = keyColumn;
    this.onRow = onRow;
  }

  scan(block: Buffer): void {
    for (let at = 0; at < block.length; at++) {
      const isKey = this.column === this.keyColumn;
      if (this.isQuoted && !isKey && (at = block.indexOf(QUOTE, at)) < 0) break;
      const byte = block[at] ?? 0;
      if (this.isQuoted) this.isQuoted = byte !== QUOTE;
      else if (byte === this.lastOfLine) {
        const end = this.offset + at + 1;
        if (!this.isBlank && this.lastReturn === end - 2) this.skipped.push({ start: end - 2, end: end - 1 });
        this.endRow(end);
        continue;
      } else {
        this.isQuoted = byte === QUOTE && this.mayOpen;
        // DuckDB also allows a space before the opening quote.
        this.mayOpen = this.isQuoted || byte === this.delimiter || (this.mayOpen && byte === SPACE);
        this.isBlank &&= byte <= SPACE;
        if (byte === RETURN) this.lastReturn = this.offset + at;
        if (byte === this.delimiter) {
          this.column++;
          this.cellStart = this.offset + at + 1;
        } else if (this.isSpaced && byte === SPACE && this.cellStart === this.offset + at && !this.isBlank) {
          this.skipped.push({ start: this.cellStart, end: this.cellStart + 1 });
        }
      }
      // Punctuation of the format is left out, so that a key has one hash however it is quoted.
      if (isKey && byte > QUOTE && byte !== this.delimiter) {
        this.hashHigh = Math.imul(this.hashHigh ^ byte, 0x01000193);
        this.hashLow = Math.imul((this.hashLow ^ (this.hashLow >>> 15)) + byte, 0x2c1b3c6d);
      }
    }
    this.offset += block.length;
  }

  end(): void {
    this.endRow(this.offset);
  }

  private endRow(end: number): void {
    if (this.isBlank) this.skipped.push({ start: this.lineStart, end });
    else this.onRow(end, (this.hashHigh >>> 0) * 2 ** 21 + (this.hashLow >>> 11));
    this.lineStart = end;
    this.column = this.hashHigh = this.hashLow = 0;
    this.isBlank = this.mayOpen = true;
  }
}
