// DuckDB parses the CSV. This pass only finds where rows end, so that a file can be converted in parallel.
import { createReadStream } from 'node:fs';
import type { CsvHeader } from './csv-header.ts';
import { ScatteredGroupError, type RawFile, type Reading } from './piece.ts';

const [QUOTE, LINE_FEED, RETURN] = [0x22, 0x0a, 0x0d];
/** Bounds the memory for remembering groups. A file with more is sorted into buckets on disk. */
const MAX_GROUPS = 5_000_000;

export interface RowRange {
  start: number;
  end: number;
  /** Blank lines are not counted. */
  rows: number;
}

/** Byte ranges of whole rows, each about a piece long. With `groupsInPlace`, no group is in two of them. */
export async function* rowRanges(file: RawFile, header: CsvHeader, reading: Reading): AsyncGenerator<RowRange> {
  const { source, pieceBytes, groupsInPlace, signal } = reading;
  const keyColumn = groupsInPlace && source.group ? header.columnOf(source.group.by) : -1;
  // Grouping holds a piece in memory about twice.
  const maxBytes = source.group ? pieceBytes / 2 : pieceBytes;
  const rangeOfKey = new Map<number, RowRange>();
  const finished: RowRange[] = [];
  let range = { start: header.bytes, end: header.bytes, rows: 0 };
  let lastKey: number | undefined;

  const scanner = new RowScanner(header, keyColumn, (end, key) => {
    if (keyColumn < 0 || key !== lastKey) {
      if (range.rows > 0 && range.end - range.start >= maxBytes) {
        finished.push(range);
        range = { start: range.end, end, rows: 0 };
      }
      if (keyColumn >= 0 && (rangeOfKey.getOrInsert(key, range) !== range || rangeOfKey.size > MAX_GROUPS)) {
        throw new ScatteredGroupError();
      }
    }
    lastKey = key;
    range.end = end;
    range.rows++;
  });
  for await (const block of createReadStream(file.localPath, { start: header.bytes, highWaterMark: 1 << 20, signal })) {
    scanner.scan(block as Buffer);
    yield* finished.splice(0);
  }
  scanner.end();
  yield* finished;
  if (range.rows > 0) yield range;
}

/** Reports where each row ends, and a hash of its key. If two keys collide, the only cost is the slower way of grouping. */
class RowScanner {
  private readonly delimiter: number;
  private readonly lastOfLine: number;
  private readonly keyColumn: number;
  private readonly onRow: (end: number, key: number) => void;
  private offset: number;
  private column = 0;
  private isQuoted = false;
  private isBlank = true;
  /** A quote opens quoted text at the start of a cell, and straight after a closing quote. */
  private mayOpen = true;
  private hashHigh = 0;
  private hashLow = 0;

  constructor(header: CsvHeader, keyColumn: number, onRow: RowScanner['onRow']) {
    this.delimiter = header.delimiter.charCodeAt(0);
    this.lastOfLine = header.lineEnd === '\r' ? RETURN : LINE_FEED;
    this.offset = header.bytes;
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
        this.endRow(this.offset + at + 1);
        continue;
      } else {
        this.isQuoted = byte === QUOTE && this.mayOpen;
        // DuckDB also allows a space before the opening quote.
        this.mayOpen = this.isQuoted || byte === this.delimiter || (this.mayOpen && byte === 0x20);
        this.isBlank &&= byte === RETURN;
        if (byte === this.delimiter) this.column++;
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
    if (!this.isBlank) this.onRow(end, (this.hashHigh >>> 0) * 2 ** 21 + (this.hashLow >>> 11));
    this.column = this.hashHigh = this.hashLow = 0;
    this.isBlank = this.mayOpen = true;
  }
}
