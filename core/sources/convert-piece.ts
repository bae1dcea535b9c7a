import type { Database } from '../tables/database.ts';
import { text } from '../tables/sql.ts';
import { LANGUAGE_SQL } from './languages.ts';
import { isRole, nonBlank, stableUuid } from './mapping.ts';
import type { Piece } from './raw/piece.ts';
import type { Source } from './source.ts';
import { addTallies, PROBLEMS_KEPT, sum, type Problem, type Tally } from './tally.ts';
import { UNIFIED_COLUMNS, unifiedSelect } from './unified-columns.ts';

const quoted = (value: string) => `'"' || left(${value}, 80) || '"'`;

function problemIn(messages: string): string {
  return `list_any_value(list_transform(${messages}, lambda m: CASE
    WHEN m.role IS NULL THEN 'unknown layout: a message has no role'
    WHEN NOT ${isRole('m.role')} THEN 'unknown role: ' || ${quoted('m.role')}
    WHEN m.content IS NULL THEN 'unknown layout: the text of a message is missing' END))`;
}

/** The query that gives every row of `raw` its 16 columns and its fate. */
export function conversionSql(source: Source): string {
  const { key = `_file || ':' || _row`, dropped, malformed, rawRows, merged, ...values } = source.mapping;
  const columns = unifiedSelect({
    ...values,
    conversation_id: stableUuid(`${text(`${source.name}:`)} || ${key}`),
    source_dataset: text(source.name),
    model: values.model && nonBlank(values.model),
    model_b: values.model_b && nonBlank(values.model_b),
  });
  return `
    WITH mapped AS (
      SELECT ${columns}, _file, _row, ${rawRows ?? 1} AS _raw_rows, ${merged ?? false} AS _merged,
        (${dropped ?? 'NULL'})::VARCHAR AS _dropped, (${malformed ?? 'NULL'})::VARCHAR AS _malformed
      FROM (${source.from ?? 'FROM raw'})),
    checked AS (
      SELECT *, CASE WHEN _dropped IS NULL THEN coalesce(
        'unknown layout: ' || _malformed,
        CASE WHEN messages IS NULL THEN 'unknown layout: the conversation is missing, or not in its usual form' END,
        ${problemIn('messages')},
        ${values.messages_b ? `${problemIn('messages_b')},` : ''}
        CASE WHEN winner NOT IN ('a', 'b', 'tie') THEN 'unknown winner: ' || ${quoted('winner')}
          WHEN winner IS NOT NULL AND messages_b IS NULL THEN 'unknown layout: side B is missing, or not in its usual form'
          WHEN conversation_id IS NULL THEN 'unknown layout: the id is missing' END) END AS _problem
      FROM mapped)
    SELECT * EXCLUDE (_malformed) REPLACE (len(messages)::INTEGER AS num_turns, coalesce(_dropped, split_part(_problem, ':', 1),
      CASE WHEN len(messages) = 0 OR len(messages_b) = 0 THEN 'no messages' END) AS _dropped)
    FROM checked`;
}

/** Writes a piece as one Parquet file, unless none of its rows is kept. */
export async function convertPiece(db: Database, source: Source, piece: Piece, to: string): Promise<Tally> {
  const conversion = conversionSql(source);
  if (conversion.includes('language_code(')) await db.run(LANGUAGE_SQL);
  await db.run(`CREATE VIEW raw AS ${piece.query}; CREATE TABLE converted AS ${conversion}`);

  const fates = await db.all<{ reason: string | null; isMerged: boolean; rows: number; raw: number; first: number }>(`
    SELECT _dropped AS reason, _merged AS isMerged, count(*)::DOUBLE AS rows, sum(_raw_rows)::DOUBLE AS raw,
      count_if(_raw_rows > 0)::DOUBLE AS first
    FROM converted GROUP BY ALL`);
  const tally = addTallies(
    fates.map(({ reason, isMerged, rows, raw, first }) => {
      const none = { raw, written: 0, merged: 0, dropped: {}, rows: 0, problems: [] };
      if (reason) return { ...none, dropped: { [reason]: raw } };
      return isMerged ? { ...none, merged: raw } : { ...none, rows, written: first, merged: raw - first };
    }),
  );
  // A query that joins or groups could lose a row, so the rows are counted again by other means.
  const counted =
    piece.rows ?? (source.group && (await db.one<{ n: number }>('SELECT count(*)::DOUBLE AS n FROM raw')).n);
  const accounted = tally.written + tally.merged + sum(Object.values(tally.dropped));
  if (counted !== undefined && counted !== accounted)
    throw new Error(`${accounted} of ${counted} rows are accounted for`);

  tally.problems = await db.all<Problem>(`
    SELECT _file AS file, _row::DOUBLE AS row, min(_problem) AS problem FROM converted WHERE _problem IS NOT NULL
    GROUP BY ALL ORDER BY ALL LIMIT ${PROBLEMS_KEPT}`);
  if (tally.rows === 0) return tally;
  await db.run(`
    COPY (
      SELECT ${UNIFIED_COLUMNS.map(({ name }) => name).join(', ')} FROM converted
      WHERE _dropped IS NULL AND NOT _merged ${source.group ? 'ORDER BY _file, _row' : ''})
    TO ${text(to)} (FORMAT parquet, COMPRESSION snappy, ROW_GROUP_SIZE_BYTES '32MB',
      STRING_DICTIONARY_PAGE_SIZE_LIMIT 65536, WRITE_BLOOM_FILTER false)`);
  return tally;
}
