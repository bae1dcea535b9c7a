import { isUtf8 } from 'node:buffer';
import { randomUUID } from 'node:crypto';
import { appendFile } from 'node:fs/promises';
import { join } from 'node:path';
import { InputError } from '../../errors.ts';
import { formatBytes } from '../../format.ts';
import { MAX_ROW_LENGTH, readBytes } from '../../inputs/text-stream.ts';
import { fileList, identifier, text } from '../../tables/sql.ts';
import type { Shape } from '../source.ts';
import { ArrayToLines, mendSurrogates, rowsOf } from './json-bytes.ts';
import { declaredColumns, isList, typeOf, type Piece, type RawFile, type Reading } from './piece.ts';

const BATCH_BYTES = 1 << 20;

/** Cuts JSON Lines or one JSON array, gzipped or not, into files of whole rows. */
export async function* jsonPieces(file: RawFile, reading: Reading): AsyncGenerator<Piece> {
  const fresh = (before: number) => ({
    path: join(reading.scratch, `${randomUUID()}.jsonl`),
    before,
    rows: 0,
    bytes: 0,
    longest: 0,
  });
  let open = fresh(0);
  for await (const lines of wholeLines(file, reading)) {
    const isText = isUtf8(lines);
    mendSurrogates(lines);
    let from = 0;
    for (const [start, end] of rowsOf(lines)) {
      open.rows++;
      if (!isText && !isUtf8(lines.subarray(start, end))) {
        throw new InputError(`row ${open.before + open.rows} is not UTF-8 text`);
      }
      open.bytes += end - start;
      open.longest = Math.max(open.longest, end - start);
      if (open.bytes < reading.pieceBytes) continue;
      await appendFile(open.path, lines.subarray(from, (from = end)));
      yield pieceOf(open, file, reading);
      open = fresh(open.before + open.rows);
    }
    await appendFile(open.path, lines.subarray(from));
  }
  if (open.rows > 0) yield pieceOf(open, file, reading);
}

async function* wholeLines(file: RawFile, { signal }: Reading): AsyncGenerator<Buffer> {
  const bytes = readBytes(
    { path: file.localPath, label: file.path, bytes: file.bytes, gzipped: file.path.endsWith('.gz') },
    { signal },
  );
  let array: ArrayToLines | false | undefined;
  let held: Buffer[] = [];
  let size = 0;
  for await (let block of bytes) {
    if (array === undefined) {
      if (block.toString('utf8', 0, 3) === '\ufeff') block = block.subarray(3);
      const first = block.find((byte) => byte > 0x20);
      if (first === undefined) continue;
      array = first === 0x5b && new ArrayToLines();
    }
    if (array) array.rewrite(block);
    const end = (size += block.length) < BATCH_BYTES ? 0 : block.lastIndexOf(0x0a) + 1;
    if (size > MAX_ROW_LENGTH) throw new InputError(`a row is over the limit of ${formatBytes(MAX_ROW_LENGTH)}`);
    if (end > 0) {
      yield Buffer.concat([...held, block.subarray(0, end)]);
      [held, size] = [[], block.length - end];
    }
    held.push(block.subarray(end));
  }
  if (array) array.end();
  yield Buffer.concat(held);
}

function pieceOf(
  part: { path: string; before: number; rows: number; longest: number },
  file: RawFile,
  { source }: Reading,
): Piece {
  const { path, before, rows, longest } = part;
  const columns = Object.entries(declaredColumns(source));
  const types = columns.map(([name, shape]) => `${text(name)}: ${text(typeOf(shape, 'JSON'))}`);
  const values = columns.map(([name, shape]) => `${strict(identifier(name), shape, name)} AS ${identifier(name)}`);
  const query = `
    SELECT ${text(file.path)} AS _file, _row, ${values.join(', ')} FROM (
      SELECT ${before} + row_number() OVER () AS _row, *
      FROM read_json(${fileList([path])}, columns = {${types.join(', ')}}, format = 'newline_delimited', records = true,
        hive_partitioning = false, maximum_object_size = ${Math.max(longest + 1024, 1 << 24)}))`;
  return { file: file.path, query, rows, before, scratch: path };
}

/** Text is read as JSON and then unwrapped: asked for VARCHAR, DuckDB would pass a list or an object off as text. */
function strict(value: string, shape: Shape, name: string): string {
  if (shape === 'text') {
    return `CASE WHEN starts_with(${value}, '[') OR starts_with(${value}, '{')
      THEN error('row ' || _row || ${text(` has a list or an object in ${name}, where text belongs`)})
      ELSE ${value} ->> '$' END`;
  }
  if (typeof shape === 'string') return value;
  if (isList(shape)) {
    const item = `item_${name.length}`;
    return `list_transform(${value}, lambda ${item}: ${strict(item, shape[0], `${name}[]`)})`;
  }
  const fields = Object.entries(shape).map(
    ([field, inner]) => `${text(field)}: ${strict(`${value}.${identifier(field)}`, inner, `${name}.${field}`)}`,
  );
  return `{${fields.join(', ')}}`;
}
