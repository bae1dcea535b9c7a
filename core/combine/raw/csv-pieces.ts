import { randomUUID } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { appendFile } from 'node:fs/promises';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { parse } from 'csv-parse';
import { InputError } from '../../errors.ts';
import { fileList, identifier, text } from '../../storage/tables/sql.ts';
import { readBytes } from '../../storage/text/text-stream.ts';
import { declaredColumns, type Piece, type RawFile, type Reading } from './piece.ts';

const MAX_LINE_BYTES = 1 << 25;
const [QUOTE, COMMA, LINE_FEED, RETURN] = [0x22, 0x2c, 0x0a, 0x0d];

/** Cuts a CSV file into files of whole rows. Every cell is text, and none is null. */
export async function* csvPieces(file: RawFile, reading: Reading): AsyncGenerator<Piece> {
  const { source } = reading;
  const { header, lineEnd } = await headerOf(file);
  const values = Object.keys(declaredColumns(source)).map((name) => {
    const place = header.indexOf(name);
    if (place !== header.lastIndexOf(name)) throw new InputError(`its header has ${name} twice`);
    if (place < 0 && name in source.columns) {
      throw new InputError(`its header, row 1, has no column ${name}, only: ${header.join(' | ').slice(0, 300)}`);
    }
    return `${place < 0 ? `''` : `coalesce(cell_${place}, '')`} AS ${identifier(name)}`;
  });
  let linesBefore = 0;
  for await (const { path, lines, isLast } of cutAtRows(file, reading)) {
    const hasHeader = linesBefore === 0;
    const before = Math.max(linesBefore - 1, 0);
    // The parallel reader guesses where rows begin, and can give up when cells hold line breaks. The serial one keeps
    // all that it has read in memory, which is why the file is cut.
    const query = `
      SELECT ${text(file.path)} AS _file, ${before} + row_number() OVER () AS _row, ${values.join(', ')}
      FROM read_csv(${fileList([path])}, auto_detect = false, header = ${hasHeader}, delim = ',', quote = '"', escape = '"',
        columns = {${header.map((_, place) => `cell_${place}: 'VARCHAR'`).join(', ')}}, hive_partitioning = false,
        new_line = '${lineEnd}', parallel = false, max_line_size = ${MAX_LINE_BYTES}, buffer_size = ${MAX_LINE_BYTES})`;
    const rows = isLast ? undefined : lines - Number(hasHeader);
    // DuckDB's line numbers count a header.
    yield { file: file.path, query, rows, before: linesBefore - 1, scratch: [path] };
    linesBefore += lines;
  }
}

/** `lines` counts the rows that end in a line feed, the header among them, and no blank ones. */
async function* cutAtRows(
  file: RawFile,
  { scratch, pieceBytes, signal }: Reading,
): AsyncGenerator<{ path: string; lines: number; isLast: boolean }> {
  const fresh = () => ({ path: join(scratch, `${randomUUID()}.csv`), lines: 0, isLast: false, bytes: 0 });
  let open = fresh();
  let isQuoted = false;
  let isBlank = true;
  /** A quote is special at the start of a cell, and straight after a closing one. */
  let mayOpen = true;
  for await (const block of readBytes(
    { path: file.localPath, label: file.path, bytes: file.bytes, gzipped: false },
    { signal },
  )) {
    let from = 0;
    for (let at = 0; at < block.length; at++) {
      if (isQuoted) {
        at = block.indexOf(QUOTE, at);
        if (at < 0) break;
        isQuoted = false;
        continue;
      }
      const byte = block[at];
      isQuoted = byte === QUOTE && mayOpen;
      mayOpen = isQuoted || byte === COMMA || byte === LINE_FEED;
      if (byte !== LINE_FEED) isBlank &&= byte === RETURN;
      else if (!isBlank) {
        isBlank = true;
        if (++open.lines < 2 || open.bytes + at - from < pieceBytes) continue;
        await appendFile(open.path, block.subarray(from, (from = at + 1)));
        yield open;
        open = fresh();
      }
    }
    await appendFile(open.path, block.subarray(from));
    open.bytes += block.length - from;
  }
  if (open.bytes > 0) yield { ...open, isLast: true };
}

/** With its line ending, which DuckDB would take from a piece's first line break, even one inside a cell. */
async function headerOf(file: RawFile): Promise<{ header: string[]; lineEnd: string }> {
  const parser = parse({ bom: true, to: 1, trim: true, max_record_size: 1 << 20 });
  for await (const header of pipeline(createReadStream(file.localPath), parser, () => {})) {
    const lineEnd = JSON.stringify(String(parser.options.record_delimiter[0] ?? '\n')).slice(1, -1);
    return { header: header as string[], lineEnd };
  }
  return { header: [], lineEnd: '' };
}
