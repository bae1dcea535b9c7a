import { InputError } from '../../errors.ts';
import { formatBytes } from '../../format.ts';
import type { Database } from '../../storage/tables/database.ts';
import type { Table } from '../../storage/tables/table.ts';
import { excerpt } from './columns.ts';
import { MAX_ID_BYTES, MAX_ROW_BYTES } from './limits.ts';
import type { Place, SourceRows } from './source-rows.ts';
import { isBlank, joined, trimmed } from './sql-text.ts';

/** All but `noun` are SQL expressions over a source's rows. */
export interface RowKeys {
  /** What messages call a row. */
  noun: string;
  /** A row is blank if this is. */
  text: string;
  /** What a row's id is the SHA-256 of, if the source has no ids. */
  idText: string;
  /** Rows that share an id are still different rows if they differ in any of these. */
  request: string[];
  /** What counts towards the limit on a row's size. */
  sent: string[];
}

export interface KeyedRows {
  /** SQL for a row's id. */
  id: string;
  blank: number;
  repeated: number;
}

/** A row that has the same id as the earlier row at `original`. */
interface SharedId {
  position: bigint;
  original: bigint;
}

/** Deletes blank and repeated rows, gives every other row its own id, and refuses a row that cannot be sent. */
export async function keyRows(db: Database, rows: SourceRows, keys: RowKeys): Promise<KeyedRows> {
  const { table } = rows;
  const { noun } = keys;
  const blank = await deleteRows(db, rows, isBlank(keys.text));

  const bytes = keys.sent.map((value) => `coalesce(strlen(${value}), 0)`).join(' + ');
  await refuseRow(db, rows, `${bytes} > ${MAX_ROW_BYTES}`, bytes, (where, size) => {
    return `The ${noun} in ${where} is ${formatBytes(Number(size))}, over the limit of ${formatBytes(MAX_ROW_BYTES)}. Shorten it or remove the row.`;
  });
  const hasIds = rows.columnsFor('id').length > 0;
  const id = hasIds ? trimmed('id') : `sha256(${keys.idText})`;
  if (hasIds) {
    const unusable = String.raw`${isBlank('id')} OR strlen(${id}) > ${MAX_ID_BYTES} OR regexp_matches(${id}, '\p{Cc}')`;
    await refuseRow(db, rows, unusable, id, (where, value) =>
      value.trim()
        ? `The id ${excerpt(value)} in ${where} is over ${MAX_ID_BYTES} bytes or holds a control character. Change it.`
        : `The ${noun} in ${where} has no id. Give it one, or remove the id column.`,
    );
  }

  // Texts are grouped by their 128-bit digests, so that none is held in memory twice.
  const key = hasIds ? id : `md5_number(${keys.idText})`;
  const shared = await db.createTable<SharedId>(
    'source_shared_ids',
    `WITH keyed AS MATERIALIZED (SELECT rowid AS position, ${key} AS key FROM ${table})
     SELECT position, original FROM keyed
       JOIN (SELECT key, min(position) AS original FROM keyed GROUP BY key HAVING count(*) > 1) USING (key)
     WHERE position > original`,
  );
  if (hasIds) await refuseConflict(db, rows, shared, keys, id);
  const requestId = `sha256(${joined([id, ...keys.request])})`;
  const firsts = await db.createTable<{ position: bigint }>(
    'source_first_requests',
    `SELECT min(rowid) AS position FROM ${table}
     WHERE rowid IN (SELECT unnest([position, original]) FROM ${shared}) GROUP BY ${requestId}`,
  );
  const sharesId = `rowid IN (SELECT position FROM ${shared})`;
  const repeated = await deleteRows(db, rows, `${sharesId} AND rowid NOT IN (FROM ${firsts})`);
  await db.run(`UPDATE ${table} SET id = ${requestId} WHERE ${sharesId}; DROP TABLE ${shared}; DROP TABLE ${firsts}`);
  return { id: hasIds ? id : `coalesce(id, ${id})`, blank, repeated };
}

/** Returns how many rows met `condition`. */
export async function deleteRows(db: Database, { table }: SourceRows, condition: string): Promise<number> {
  return (await db.connection.run(`DELETE FROM ${table} WHERE ${condition}`)).rowsChanged;
}

/** Throws for the first row that meets `condition`. The message is given its place and its value of `shown`. */
export async function refuseRow(
  db: Database,
  rows: SourceRows,
  condition: string,
  shown: string,
  message: (where: string, value: string) => string,
): Promise<void> {
  const [found] = await db.all<Place & { value: string | null }>(
    `SELECT file, "row", (${shown})::VARCHAR AS value FROM ${rows.table} WHERE ${condition} ORDER BY rowid LIMIT 1`,
  );
  if (found) throw new InputError(message(rows.where(found), found.value ?? ''));
}

async function refuseConflict(
  db: Database,
  rows: SourceRows,
  shared: Table<SharedId>,
  keys: RowKeys,
  id: string,
): Promise<void> {
  const [conflict] = await db.all<{ id: string; earlier: Place; later: Place }>(`
    WITH involved AS MATERIALIZED (
      SELECT rowid AS position, ${id} AS id, {'file': file, 'row': "row"} AS place, md5_number(${keys.idText}) AS digest
      FROM ${rows.table} WHERE rowid IN (SELECT unnest([position, original]) FROM ${shared})
    )
    SELECT earlier.id, earlier.place AS earlier, later.place AS later
    FROM ${shared} AS pair
      JOIN involved AS earlier ON earlier.position = pair.original
      JOIN involved AS later ON later.position = pair.position
    WHERE earlier.digest <> later.digest ORDER BY pair.position LIMIT 1`);
  if (!conflict) return;
  throw new InputError(
    `The id ${excerpt(conflict.id)} names one ${keys.noun} in ${rows.where(conflict.earlier)} and another in ${rows.where(conflict.later)}. Give each its own id.`,
  );
}

/** Moves the rows that are left into a table of `columns`, with an `ordinal` that numbers them in input order. */
export async function numberRows<Row>(
  db: Database,
  rows: SourceRows,
  name: string,
  columns: string,
): Promise<{ table: Table<Row>; count: number }> {
  const table = await db.createTable<Row>(
    name,
    `SELECT (row_number() OVER () - 1)::INTEGER AS ordinal, ${columns} FROM ${rows.table}`,
  );
  await db.run(`DROP TABLE ${rows.table}`);
  const { count } = await db.one<{ count: number }>(`SELECT count(*)::INTEGER AS count FROM ${table}`);
  return { table, count };
}
