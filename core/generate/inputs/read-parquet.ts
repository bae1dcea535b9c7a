import { InputError } from '../../errors.ts';
import type { Database } from '../../storage/tables/database.ts';
import { identifier, readParquet } from '../../storage/tables/sql.ts';
import { columnKey, findColumn, MESSAGES, type Field } from './columns.ts';
import type { FileColumns } from './row-sink.ts';

interface Column {
  name: string;
  type: string;
}

/** Does what `RowSink` does for other formats, in one statement that reads only the wanted columns. */
export async function insertParquet(
  db: Database,
  table: string,
  file: number,
  path: string,
  fields: readonly Field[],
): Promise<FileColumns> {
  const columns = await db.all<Column>(
    `SELECT column_name AS name, column_type AS type FROM (DESCRIBE FROM ${readParquet(path)})`,
  );
  const header = columns.map((column) => column.name);
  const chosen = fields.map((field) => columns[findColumn(header, field)]);
  if (chosen[0]) {
    const values = chosen.map((column, index) => {
      if (!column) return 'NULL';
      return fields[index]?.opening ? openingOf(column) : textOf(column);
    });
    await db.run(
      `INSERT INTO ${table} SELECT ${file}, file_row_number + 1, ${values.join(', ')} FROM ${readParquet(path)}`,
    );
  }
  return { names: new Set(header), found: chosen.map(Boolean) };
}

function isNested(type: string): boolean {
  return /^(STRUCT|MAP)|\]$/.test(type);
}

function textOf({ name, type }: Column): string {
  const cell = identifier(name);
  if (isNested(type)) return `to_json(${cell})::VARCHAR`;
  if (type === 'BLOB') return `decode(${cell})`;
  // pandas stores whole numbers as floats once one is missing.
  if (type === 'DOUBLE' || type === 'FLOAT') return `nullif(regexp_replace(${cell}::VARCHAR, '\\.0$', ''), 'nan')`;
  return `${cell}::VARCHAR`;
}

function openingOf(column: Column): string {
  const cell = identifier(column.name);
  const firstUserTurn = (messages: string): string =>
    `list_filter(${messages}, lambda message: message.role = 'user')[1].content`;
  if (/^STRUCT\((?=.*\brole"? )(?=.*\bcontent"? VARCHAR[,)]).*\[\]$/.test(column.type)) return firstUserTurn(cell);
  if (isNested(column.type)) {
    throw new InputError(
      `"${column.name}" is neither text nor a list of {role, content} messages. Name another column`,
    );
  }
  if (columnKey(column.name) !== MESSAGES) return textOf(column);
  return firstUserTurn(`from_json(nullif(${cell}, ''), '[{"role": "VARCHAR", "content": "VARCHAR"}]')`);
}
