import { isUtf8 } from 'node:buffer';
import { randomUUID } from 'node:crypto';
import { appendFile } from 'node:fs/promises';
import { join } from 'node:path';
import { InputError } from '../../errors.ts';
import { formatBytes } from '../../format.ts';
import { fileList, identifier, text } from '../../storage/tables/sql.ts';
import { MAX_ROW_LENGTH, readBytes } from '../../storage/text/text-stream.ts';
import type { Shape } from '../schema/source.ts';
import { ArrayToLines, replaceLoneSurrogates, rowsOf } from './json-bytes.ts';
import { declaredColumns, MAYBE_NESTED, isList, typeOf, type Piece, type RawFile, type Reading } from './piece.ts';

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
    replaceLoneSurrogates(lines);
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
  const read = (textType: string) => `
    SELECT ${text(file.path)} AS _file, ${before} + row_number() OVER () AS _row, *
    FROM read_json(${fileList([path])}, format = 'newline_delimited', records = true, hive_partitioning = false,
      columns = {${columns.map(([name, shape]) => `${text(name)}: ${text(typeOf(shape, textType))}`).join(', ')}},
      maximum_object_size = ${Math.max(longest + 1024, 1 << 22)})`;
  const nested = (isNested: (value: string) => string) =>
    `coalesce(${columns.map(([name, shape]) => firstText(identifier(name), shape, name, isNested)).join(', ')})`;
  // Where text is expected, DuckDB silently returns a list or an object as JSON text. Telling the two apart slows the whole read, so
  // that is done only for a piece with text that looks like one.
  const opens = (value: string) => `(starts_with(${value}, '[') OR starts_with(${value}, '{'))`;
  const looksNested = nested((value) => `CASE WHEN ${opens(value)} THEN try(json(${value}))::VARCHAR = ${value} END`);
  const isNested = nested((value) => opens(`(${value}::VARCHAR)`));
  return {
    file: file.path,
    rows,
    before,
    scratch: [path],
    query: `FROM (${read('VARCHAR')}) WHERE CASE WHEN ${looksNested} IS NULL THEN true ELSE error('${MAYBE_NESTED}') END`,
    ifMaybeNested: {
      check: `SELECT error('row ' || _row || ' has an unknown layout: ' || place || ' is a list or an object, not text')
        FROM (SELECT _row, ${isNested} AS place FROM (${read('JSON')})) WHERE place IS NOT NULL`,
      query: read('VARCHAR'),
    },
  };
}

/** The name of the first text within `value` for which `test` holds, or null. */
function firstText(value: string, shape: Shape, name: string, test: (value: string) => string): string {
  if (typeof shape === 'string') return shape === 'text' ? `CASE WHEN ${test(value)} THEN ${text(name)} END` : 'NULL';
  if (isList(shape)) {
    const item = `item_${name.length}`;
    return `list_any_value(list_transform(${value}, lambda ${item}: ${firstText(item, shape[0], `${name}[]`, test)}))`;
  }
  const fields = Object.entries(shape).map(([field, inner]) =>
    firstText(`${value}.${identifier(field)}`, inner, `${name}.${field}`, test),
  );
  return `coalesce(${fields.join(', ')})`;
}
