import { InputError } from '../../errors.ts';
import { formatBytes } from '../../format.ts';
import type { Database } from '../../storage/tables/database.ts';
import { excerpt } from './columns.ts';
import { ROWS, type Place, type SourceRows } from './source-rows.ts';

/** An id becomes part of a workflow id, which Temporal limits. */
export const MAX_ID_BYTES = 200;
/** A row travels in one Temporal payload. */
export const MAX_ROW_BYTES = 500_000;

const SPACE = String.raw`[\s\p{Z}\x{0b}\x{200b}\x{feff}]`;
const PADDING = [' ', '\t', '\n', '\r', '\u00a0'];

export function isBlank(cell: string): string {
  return `regexp_full_match(coalesce(${cell}, ''), '${SPACE}*')`;
}

/** A cell without the space around it; null if nothing is left. */
export function trimmed(cell: string): string {
  // A `trim` of several characters is slow, and few cells need it.
  const isPadded = PADDING.map((space) => `prefix(${cell}, '${space}') OR suffix(${cell}, '${space}')`).join(' OR ');
  return `nullif(CASE WHEN ${isPadded} THEN trim(${cell}, '${PADDING.join('')}') ELSE ${cell} END, '')`;
}

export interface KeyedRows {
  /** SQL for a row's id. */
  id: string;
  blank: number;
  repeated: number;
}

/**
 * Leaves in `ROWS`, which must have `id` and `body`, one row for each id: the first. Drops blank rows, and refuses
 * what cannot be keyed or sent. `sent` names the columns that count towards a row's size.
 */
export async function keyRows(db: Database, rows: SourceRows, noun: string, sent: string[]): Promise<KeyedRows> {
  const remove = async (where: string): Promise<number> =>
    (await db.connection.run(`DELETE FROM ${ROWS} WHERE ${where}`)).rowsChanged;
  const blank = await remove(isBlank('body'));

  const bytes = sent.map((column) => `coalesce(strlen(${column}), 0)`).join(' + ');
  await refuseRow(db, `${bytes} > ${MAX_ROW_BYTES}`, bytes, (place, size) => {
    return `The ${noun} in ${rows.where(place)} is ${formatBytes(Number(size))}, over the limit of ${formatBytes(MAX_ROW_BYTES)}. Shorten it or remove the row.`;
  });
  const id = rows.has('id') ? trimmed('id') : 'sha256(body)';
  if (rows.has('id')) {
    const unusable = String.raw`${isBlank('id')} OR strlen(${id}) > ${MAX_ID_BYTES} OR regexp_matches(${id}, '\p{Cc}')`;
    await refuseRow(db, unusable, id, (place, value) =>
      value.trim()
        ? `The id ${excerpt(value)} in ${rows.where(place)} is over ${MAX_ID_BYTES} bytes or holds a control character. Change it.`
        : `The ${noun} in ${rows.where(place)} has no id. Give it one, or remove the id column.`,
    );
  }

  // Texts are grouped by 128-bit digests, so that none is held twice.
  const key = rows.has('id') ? id : 'md5_number(body)';
  await db.run(`
    CREATE OR REPLACE TABLE source_repeats AS
      SELECT rowid AS position, original FROM ${ROWS} JOIN (
        SELECT ${key} AS key, min(rowid) AS original FROM ${ROWS} GROUP BY key HAVING count(*) > 1
      ) ON key = ${key} WHERE rowid > original`);
  if (rows.has('id')) await refuseConflict(db, rows, noun, id);
  const repeated = await remove('rowid IN (SELECT position FROM source_repeats)');
  await db.run('DROP TABLE source_repeats');
  return { id, blank, repeated };
}

/** Throws for the first row that meets `condition`. */
export async function refuseRow(
  db: Database,
  condition: string,
  shown: string,
  message: (place: Place, value: string) => string,
): Promise<void> {
  const [found] = await db.all<Place & { value: string | null }>(
    `SELECT file, "row", (${shown})::VARCHAR AS value FROM ${ROWS} WHERE ${condition} ORDER BY rowid LIMIT 1`,
  );
  if (found) throw new InputError(message(found, found.value ?? ''));
}

async function refuseConflict(db: Database, rows: SourceRows, noun: string, id: string): Promise<void> {
  const [conflict] = await db.all<{ id: string; earlier: Place; later: Place }>(`
    WITH involved AS MATERIALIZED (
      SELECT rowid AS position, ${id} AS id, {'file': file, 'row': "row"} AS place, md5_number(body) AS digest
      FROM ${ROWS} WHERE rowid IN (SELECT unnest([position, original]) FROM source_repeats)
    )
    SELECT earlier.id, earlier.place AS earlier, later.place AS later
    FROM source_repeats AS pair
      JOIN involved AS earlier ON earlier.position = pair.original
      JOIN involved AS later ON later.position = pair.position
    WHERE earlier.digest <> later.digest ORDER BY pair.position LIMIT 1`);
  if (!conflict) return;
  throw new InputError(
    `The id ${excerpt(conflict.id)} names one ${noun} in ${rows.where(conflict.earlier)} and another in ${rows.where(conflict.later)}. Give each its own id.`,
  );
}

/** Makes `table` of what is left in `ROWS`, numbered in input order, and returns its size. */
export async function numberRows(db: Database, table: string, columns: string): Promise<number> {
  await db.run(`
    CREATE OR REPLACE TABLE ${table} AS SELECT (row_number() OVER () - 1)::INTEGER AS ordinal, ${columns} FROM ${ROWS};
    DROP TABLE ${ROWS}`);
  return (await db.one<{ count: number }>(`SELECT count(*)::INTEGER AS count FROM ${table}`)).count;
}
