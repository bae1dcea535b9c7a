import { pipeline } from 'node:stream/promises';
import { CsvError, parse, type Options } from 'csv-parse';
import { parse as parseText } from 'csv-parse/sync';
import { InputError } from '../../errors.ts';
import { MAX_ROW_LENGTH } from '../../storage/text/text-stream.ts';
import type { RowSink } from './row-sink.ts';
import { filledCells, findHeader, isDataRow, MAX_HEADER_ROW, widestRow, type HeaderCandidate } from './table-rows.ts';

const DELIMITERS = [',', ';', '\t', '|'];
/** For a table of one column, where a comma or a semicolon is only punctuation. `readText` lets no NUL through. */
const NO_DELIMITER = '\0';
const CSV: Options = { record_delimiter: '\n', relax_quotes: true, relax_column_count: true, ltrim: true };

export interface CsvHeader extends HeaderCandidate {
  delimiter: string;
}

interface ParsedRow {
  record: string[];
  raw: string;
}

/** Reads CSV or TSV. */
export async function readCsv(open: () => AsyncIterable<string>, sink: RowSink): Promise<void> {
  const candidates = await topRows(open());
  const header = findHeader(candidates, sink.shape);
  if (header) return readCsvRows(open(), header, sink);
  sink.setHeader(widestRow(candidates));
}

/** The first rows that are not blank, as each delimiter would split them. */
export async function topRows(text: AsyncIterable<string>): Promise<CsvHeader[]> {
  let top = '';
  for await (const piece of text) {
    top += piece;
    if (top.length > 1 << 16) break;
  }
  return DELIMITERS.flatMap((delimiter) =>
    parseText(top, { ...CSV, delimiter, to: MAX_HEADER_ROW, skip_records_with_error: true }).map((cells, index) => ({
      row: index + 1,
      delimiter,
      cells: cells.map((cell) => cell.trim()),
    })),
  )
    .filter((candidate) => filledCells(candidate) > 0)
    .sort((a, b) => a.row - b.row || b.cells.length - a.cells.length);
}

export async function readCsvRows(text: AsyncIterable<string>, header: CsvHeader, sink: RowSink): Promise<void> {
  const separator = header.cells.length > 1 ? header.delimiter : '';
  Object.assign(sink.layout, { format: 'csv', separator, headerRow: header.row });
  sink.setHeader(header.cells);
  const parser = parse({ ...CSV, delimiter: separator || NO_DELIMITER, max_record_size: MAX_ROW_LENGTH, raw: true });
  let row = 0;
  const take = ({ record, raw }: ParsedRow): void => {
    const cells = record.map((cell) => repairQuotes(cell, raw, row).trim());
    if (!isDataRow(cells, header.cells)) return;
    if (cells.slice(header.cells.length).some(Boolean)) {
      throw new InputError(
        `row ${row} has more cells than the header. Put text that holds ${JSON.stringify(separator)} in double quotes`,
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

/**
 * The parser keeps the quotes of a cell that goes on after its closing quote. That is right for `"Stop" means what?`,
 * but not for a stray space, nor for an open quote that has swallowed the rows below it.
 */
function repairQuotes(cell: string, raw: string, row: number): string {
  if (!cell.startsWith('"') || raw.includes(`"${cell.replaceAll('"', '""')}"`)) return cell;
  const padded = /^"(.*)" +$/s.exec(cell)?.[1];
  if (padded !== undefined) return padded;
  if (!cell.includes('\n')) return cell;
  throw new InputError(`row ${row} opens a double quote that it does not close. Close it, or write it twice`);
}
