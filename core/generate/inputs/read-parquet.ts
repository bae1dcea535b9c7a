import type { Database } from '../../storage/tables/database.ts';
import { identifier, readParquet } from '../../storage/tables/sql.ts';
import type { Table } from '../../storage/tables/table.ts';
import { NestedCell } from './cells.ts';
import type { ParquetColumn } from './row-shape.ts';
import type { RowSink } from './row-sink.ts';

/**
 * Inserts the rows that SQL alone can read, which is usually all of them, and then gives the rest to the sink.
 * Returns whether the table still has its rows in the file's order.
 */
export async function insertParquet(
  db: Database,
  table: Table<unknown>,
  path: string,
  sink: RowSink,
): Promise<boolean> {
  const file = readParquet(path);
  const described = await db.all<Omit<ParquetColumn, 'text'>>(
    `SELECT column_name AS name, column_type AS type FROM (DESCRIBE FROM ${file})`,
  );
  const columns = described.map((column) => ({ ...column, text: asText(column) }));
  const { plan, positions } = sink.setHeader(columns.map((column) => column.name));
  if (!plan.inputs.body?.length) return true;

  const { writer } = sink;
  const { total } = await db.one<{ total: number }>(`SELECT count(*)::DOUBLE AS total FROM ${file}`);
  const wanted = Math.min(total, writer.remaining);
  const isWanted = wanted < total ? `file_row_number < ${wanted}` : 'true';
  const inSql = plan.deriveInSql?.(columns);
  const isSimple = inSql ? `coalesce(${inSql.when}, false)` : 'false';
  let inserted = 0;
  if (inSql) {
    const values = [
      ...sink.shape.derived.map((name) => inSql.values[name] ?? 'NULL'),
      ...positions.map((position) => columns[position]?.text ?? 'NULL'),
    ];
    writer.flush();
    const result = await db.connection.run(`
      INSERT INTO ${table} SELECT ${sink.fileIndex}, file_row_number + 1, ${values.join(', ')}
      FROM ${file} WHERE ${isWanted} AND ${isSimple}`);
    inserted = result.rowsChanged;
    writer.remaining -= inserted;
  }
  if (inserted === wanted) return true;

  const cells = columns.map(({ name, text }, index) => `${sink.uses(name) ? text : 'NULL'} AS cell${index}`);
  const rest = `SELECT (file_row_number + 1)::INTEGER AS "row", ${cells.join(', ')} FROM ${file} WHERE ${isWanted} AND NOT ${isSimple}`;
  const nested = columns.map(({ type }) => isNested(type));
  for await (const rows of db.chunks<{ row: number; [cell: `cell${number}`]: string | null }>(rest)) {
    for (const found of rows) {
      const values = nested.map((isJson, index) => {
        const cell = found[`cell${index}`];
        return isJson && cell ? new NestedCell(cell) : cell;
      });
      sink.addCells(values, found.row);
    }
  }
  return inserted === 0;
}

export function isNested(type: string): boolean {
  return /^(STRUCT|MAP)|\]$/.test(type);
}

function asText({ name, type }: Omit<ParquetColumn, 'text'>): string {
  const cell = identifier(name);
  if (isNested(type)) return `to_json(${cell})::VARCHAR`;
  if (type === 'BLOB') return `decode(${cell})`;
  // pandas stores whole numbers as floats once one is missing.
  if (type === 'DOUBLE' || type === 'FLOAT') return `nullif(regexp_replace(${cell}::VARCHAR, '\\.0$', ''), 'nan')`;
  return `${cell}::VARCHAR`;
}
