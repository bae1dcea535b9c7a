import { createReadStream } from 'node:fs';
import { pipeline } from 'node:stream';
import { parse } from 'csv-parse';
import { InputError } from '../../errors.ts';
import { fileList, identifier, text } from '../../tables/sql.ts';
import { declaredColumns, type Piece, type RawFile, type Reading } from './piece.ts';

const MAX_LINE_BYTES = 1 << 25;

/** A whole CSV file, since only a parser can tell where a row ends. Every cell is text, and none is null. */
export async function* csvPieces(file: RawFile, { source }: Reading): AsyncGenerator<Piece> {
  const header = await headerOf(file);
  const values = Object.keys(declaredColumns(source)).map((name) => {
    const place = header.indexOf(name);
    if (place !== header.lastIndexOf(name)) throw new InputError(`its header has ${name} twice`);
    if (place < 0 && name in source.columns) {
      throw new InputError(`its header, row 1, has no column ${name}, only: ${header.join(' | ').slice(0, 300)}`);
    }
    return `${place < 0 ? `''` : `coalesce(cell_${place}, '')`} AS ${identifier(name)}`;
  });
  const query = `
    SELECT ${text(file.path)} AS _file, row_number() OVER () AS _row, ${values.join(', ')}
    FROM read_csv(${fileList([file.localPath])}, auto_detect = false, header = true, delim = ',', quote = '"', escape = '"',
      columns = {${header.map((_, place) => `cell_${place}: 'VARCHAR'`).join(', ')}}, hive_partitioning = false,
      max_line_size = ${MAX_LINE_BYTES}, buffer_size = ${MAX_LINE_BYTES})`;
  yield { file: file.path, query };
}

async function headerOf(file: RawFile): Promise<string[]> {
  const parser = parse({ bom: true, to: 1, trim: true, max_record_size: 1 << 20 });
  for await (const header of pipeline(createReadStream(file.localPath), parser, () => {})) return header as string[];
  return [];
}
