import { createReadStream } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import { parse, type Info } from 'csv-parse/sync';
import { InputError } from '../../errors.ts';
import type { Source } from '../schema/source.ts';
import type { RawFile } from './piece.ts';

const DELIMITERS = [',', ';', '\t', '|'];
const MAX_HEADER_BYTES = 1 << 18;
/** A spreadsheet can put a title, or a `sep=;` line, above the header. */
const MAX_ROWS_ABOVE = 10;

export interface CsvHeader {
  names: string[];
  delimiter: string;
  /** Whether a space follows each delimiter, as in a file that was typed by hand. It is not part of the cell. */
  isSpaced: boolean;
  /** The last character of a line. DuckDB would take it from a piece's first line break, even one inside a cell. */
  lineEnd: '\n' | '\r';
  /** Where in the file the first row begins. */
  bytes: number;
  /** The index of a column, or -1. */
  columnOf: (name: string) => number;
}

const comparable = (name: string): string => name.trim().toLowerCase().replaceAll(' ', '_');

/** The header is the first row that has every required column, so neither it nor the delimiter is ever guessed. */
export async function readHeader(file: RawFile, source: Pick<Source, 'columns'>): Promise<CsvHeader> {
  const head = await buffer(createReadStream(file.localPath, { end: MAX_HEADER_BYTES }));
  const rows = DELIMITERS.flatMap((delimiter) => firstRows(head, delimiter));
  const missingFrom = (names: string[] = []): string[] =>
    Object.keys(source.columns).filter((name) => !names.map(comparable).includes(comparable(name)));
  const [best] = rows.toSorted((a, b) => missingFrom(a.names).length - missingFrom(b.names).length);
  const [missing] = missingFrom(best?.names);
  if (!best || missing) {
    throw new InputError(
      `its header has no column ${missing}, only: ${best?.names.join(' | ').slice(0, 300) ?? 'nothing'}`,
    );
  }
  const names = best.names.map(comparable);
  const columnOf = (name: string): number => {
    const column = names.indexOf(comparable(name));
    if (column !== names.lastIndexOf(comparable(name))) throw new InputError(`its header has ${name} twice`);
    return column;
  };
  const lineEnd = head[best.bytes - 1] === 0x0d ? '\r' : '\n';
  const isSpaced = best.names.length > 1 && best.names.slice(1).every((name) => name.startsWith(' '));
  return { ...best, isSpaced, lineEnd, columnOf };
}

function firstRows(head: Buffer, delimiter: string): Pick<CsvHeader, 'names' | 'delimiter' | 'bytes'>[] {
  const records = parse(head, {
    delimiter,
    record_delimiter: ['\r\n', '\n', '\r'],
    to: MAX_ROWS_ABOVE + 1,
    bom: true,
    info: true,
    relax_quotes: true,
    relax_column_count: true,
    // `head` can end in the middle of a quoted cell.
    skip_records_with_error: true,
  }) as unknown as { record: string[]; info: Info }[];
  return records.map(({ record, info }) => ({ names: record, delimiter, bytes: info.bytes }));
}
