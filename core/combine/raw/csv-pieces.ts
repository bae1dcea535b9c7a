import { randomUUID } from 'node:crypto';
import { createWriteStream } from 'node:fs';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { fileList, identifier, text } from '../../storage/tables/sql.ts';
import { readHeader } from './csv-header.ts';
import { bytesOfRange, rowRanges } from './csv-ranges.ts';
import { declaredColumns, type Piece, type RawFile, type Reading } from './piece.ts';

const MAX_LINE_BYTES = 1 << 25;

/** Cuts a CSV file into files of whole rows. Every cell is text, and none is null. */
export async function* csvPieces(file: RawFile, reading: Reading): AsyncGenerator<Piece> {
  const { source, scratch, signal } = reading;
  const header = await readHeader(file, source);
  const { names, delimiter, lineEnd, columnOf } = header;
  const values = Object.keys(declaredColumns(source)).map((name) => {
    const column = columnOf(name);
    return `${column < 0 ? `''` : `coalesce(cell_${column}, '')`} AS ${identifier(name)}`;
  });
  let before = 0;
  for await (const range of rowRanges(file, header, reading)) {
    const path = join(scratch, `${randomUUID()}.csv`);
    await pipeline(bytesOfRange(file, range), createWriteStream(path), { signal });
    // The parallel reader guesses where rows begin, and can give up when cells hold line breaks. The serial one keeps
    // all that it has read in memory, which is why the file is cut.
    const query = `
      SELECT ${text(file.path)} AS _file, ${before} + row_number() OVER () AS _row, ${values.join(', ')}
      FROM read_csv(${fileList([path])}, auto_detect = false, header = false, delim = ${text(delimiter)}, quote = '"', escape = '"',
        columns = {${names.map((_, column) => `cell_${column}: 'VARCHAR'`).join(', ')}}, hive_partitioning = false,
        new_line = '${JSON.stringify(lineEnd).slice(1, -1)}', parallel = false, max_line_size = ${MAX_LINE_BYTES}, buffer_size = ${MAX_LINE_BYTES})`;
    yield { file: file.path, query, rows: range.rows, before, scratch: [path] };
    before += range.rows;
  }
}
