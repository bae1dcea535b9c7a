import { DuckDBListType, DuckDBStructType, type DuckDBType } from '@duckdb/node-api';
import { InputError } from '../../errors.ts';
import { fileList, identifier, readParquet, text } from '../../storage/tables/sql.ts';
import type { Shape } from '../schema/source.ts';
import { declaredColumns, isList, typeOf, type Piece, type RawFile, type Reading } from './piece.ts';

/** Cuts a Parquet file between its row groups. */
export async function* parquetPieces(file: RawFile, reading: Reading): AsyncGenerator<Piece> {
  const { types, groups } = await reading.withDatabase(async (db) => {
    const empty = await db.connection.run(`FROM ${readParquet(file.localPath)} LIMIT 0`);
    return {
      types: new Map(empty.columnNames().map((name, index) => [name, empty.columnType(index)])),
      groups: await db.all<{ rows: number; bytes: number }>(`
        SELECT any_value(row_group_num_rows)::DOUBLE AS rows, sum(total_uncompressed_size)::DOUBLE AS bytes
        FROM parquet_metadata(${fileList([file.localPath])}) GROUP BY row_group_id ORDER BY row_group_id`),
    };
  });
  const values = Object.entries(declaredColumns(reading.source)).map(([name, shape]) => {
    const column = identifier(name);
    if (!types.has(name) && !(name in reading.source.columns)) return `NULL::${typeOf(shape)} AS ${column}`;
    check(types.get(name), shape, name);
    // A cast between structs goes by the fields' names.
    return `${column}::${typeOf(shape)} AS ${column}`;
  });

  let [before, rows, bytes] = [0, 0, 0];
  for (const group of groups) {
    rows += group.rows;
    bytes += group.bytes;
    if (bytes < reading.pieceBytes && group !== groups.at(-1)) continue;
    const query = `
      SELECT ${text(file.path)} AS _file, file_row_number + 1 AS _row, ${values.join(', ')}
      FROM ${readParquet(file.localPath)} WHERE file_row_number >= ${before} AND file_row_number < ${before + rows}`;
    yield { file: file.path, query, rows };
    [before, rows, bytes] = [before + rows, 0, 0];
  }
}

function check(type: DuckDBType | undefined, shape: Shape, name: string): void {
  if (!type) throw new InputError(`from row 1 on, it has no column ${name}`);
  if (shape === 'json') return;
  if (type instanceof DuckDBListType) {
    if (isList(shape)) return check(type.valueType, shape[0], `${name}[]`);
  } else if (type instanceof DuckDBStructType) {
    if (typeof shape === 'object' && !isList(shape)) {
      for (const [field, inner] of Object.entries(shape)) {
        check(type.entryTypes[type.entryNames.indexOf(field)], inner, `${name}.${field}`);
      }
      return;
    }
  } else if (typeof shape === 'string' || type.toString().includes('NULL')) return;
  throw new InputError(`from row 1 on, ${name} is ${type.toString()}, where ${typeOf(shape)} belongs`);
}
