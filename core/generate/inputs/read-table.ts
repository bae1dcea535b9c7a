import { pipeline } from 'node:stream/promises';
import { CsvError, parse, type Options } from 'csv-parse';
import { parse as parseText } from 'csv-parse/sync';
import { InputError } from '../../errors.ts';
import { eachLine, MAX_ROW_LENGTH } from '../../storage/text/text-stream.ts';
import { columnKey, type Field } from './columns.ts';
import type { RowSink } from './row-sink.ts';

const DELIMITERS = [',', ';', '\t', '|'];
/** For a table of one column, where a comma or a semicolon is only punctuation. `readText` lets no NUL through. */
const NO_DELIMITER = '\0';
const TITLE_ROWS = 20;
const CSV: Options = { record_delimiter: '\n', relax_quotes: true, relax_column_count: true, ltrim: true };
const CODE_FENCE = /^```\w*$/;
const TOTALS = /^(grand )?(totals?|sum):?$/i;

interface Header {
  /** From 1, as a spreadsheet counts. */
  row: number;
  delimiter: string;
  cells: string[];
}

interface ParsedRow {
  record: string[];
  raw: string;
}

/** CSV or TSV. */
export async function readTable(open: () => AsyncIterable<string>, sink: RowSink): Promise<void> {
  const candidates = await topRows(open());
  const header = findHeader(candidates, sink.fields[0]);
  if (header) return readRows(open(), header, sink);
  // Nothing to read, but the error will list the columns of the likeliest header.
  sink.setHeader(candidates.toSorted((a, b) => width(b) - width(a))[0]?.cells ?? []);
}

/** One value a line; or a table, if it starts with a header, as a spreadsheet's "text" formats do. */
export async function readPlainText(open: () => AsyncIterable<string>, sink: RowSink): Promise<void> {
  const candidates = await topRows(open());
  const header = findHeader(
    candidates.filter(({ row, delimiter }) => delimiter === '\t' && row === candidates[0]?.row),
    sink.fields[0],
  );
  if (header) return readRows(open(), header, sink);
  return eachLine(open(), (line, number) => sink.addValue(CODE_FENCE.test(line.trim()) ? null : line, number));
}

/** The first rows that are not blank, as each delimiter would split them. */
async function topRows(text: AsyncIterable<string>): Promise<Header[]> {
  let top = '';
  for await (const piece of text) {
    top += piece;
    if (top.length > 1 << 16) break;
  }
  return DELIMITERS.flatMap((delimiter) =>
    parseText(top, { ...CSV, delimiter, to: TITLE_ROWS, skip_records_with_error: true }).map((cells, index) => ({
      row: index + 1,
      delimiter,
      cells: cells.map((cell) => cell.trim()),
    })),
  )
    .filter((candidate) => width(candidate) > 0)
    .sort((a, b) => a.row - b.row || b.cells.length - a.cells.length);
}

/** The header is the first row to name the main column. Rows below it have no say, so appending changes nothing. */
function findHeader(candidates: Header[], main: Field): Header | undefined {
  const keys = new Set(main.names.map(columnKey));
  const naming = candidates.filter(({ cells }) => cells.some((cell) => keys.has(columnKey(cell))));
  const first = naming[0];
  if (!first) return undefined;
  if (width(first) > 1) return first;
  // A title may be the bare word "Persona".
  const nextRow = candidates.find(({ row }) => row > first.row)?.row;
  const below = naming.find(
    (other) => other.row === nextRow && width(other) > 1 && other.cells.every((cell) => cell.split(' ').length <= 3),
  );
  return below ?? (first.cells.length > 1 ? first : { ...first, delimiter: NO_DELIMITER });
}

function width({ cells }: Header): number {
  return cells.filter(Boolean).length;
}

async function readRows(text: AsyncIterable<string>, header: Header, sink: RowSink): Promise<void> {
  sink.setHeader(header.cells);
  const parser = parse({ ...CSV, delimiter: header.delimiter, max_record_size: MAX_ROW_LENGTH, raw: true });
  let row = 0;
  const take = ({ record, raw }: ParsedRow): void => {
    const cells = record.map((cell) => settleQuotes(cell, raw, row).trim());
    // Files joined with `cat` repeat their header.
    if (cells.every((cell) => !cell) || header.cells.every((name, index) => name === cells[index])) return;
    if (isTrimming(cells)) return;
    if (cells.slice(header.cells.length).some(Boolean)) {
      throw new InputError(
        `row ${row} has more cells than the header. Put text that holds ${JSON.stringify(header.delimiter)} in double quotes`,
      );
    }
    sink.addCells(cells, row);
  };
  parser.on('data', (parsed: ParsedRow) => {
    try {
      if (++row > header.row) take(parsed);
    } catch (error) {
      parser.destroy(error as Error);
    }
  });
  await pipeline(text, parser).catch((error: unknown) => {
    if (!(error instanceof CsvError)) throw error;
    throw new InputError(`row ${row + 1} is not valid CSV (${error.message}). Check its double quotes`);
  });
}

/** The fence of a table that was copied from a page, or a spreadsheet's row of totals, which holds no other words. */
function isTrimming(cells: string[]): boolean {
  const [label = '', ...figures] = cells.filter(Boolean);
  if (figures.length === 0 && CODE_FENCE.test(label)) return true;
  return cells.length > 1 && TOTALS.test(label) && !figures.some((cell) => /\p{L}/u.test(cell));
}

/**
 * The parser keeps the quotes of a cell that goes on after its closing quote. That is right for `"Stop" means what?`,
 * but not for a stray space, nor for an open quote that has swallowed the rows below it.
 */
function settleQuotes(cell: string, raw: string, row: number): string {
  if (!cell.startsWith('"') || raw.includes(`"${cell.replaceAll('"', '""')}"`)) return cell;
  const padded = /^"(.*)" +$/s.exec(cell)?.[1];
  if (padded !== undefined) return padded;
  if (!cell.includes('\n')) return cell;
  throw new InputError(`row ${row} opens a double quote that it does not close. Close it, or write it twice`);
}
