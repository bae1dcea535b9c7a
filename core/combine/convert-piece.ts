import { BOOLEAN, DOUBLE, DuckDBScalarFunction, VARCHAR } from '@duckdb/node-api';
import type { Database } from '../storage/tables/database.ts';
import { text } from '../storage/tables/sql.ts';
import type { Table } from '../storage/tables/table.ts';
import type { RawRow } from './raw/piece.ts';
import { LANGUAGE_SQL } from './schema/languages.ts';
import { isRole, nonBlank, stableUuid } from './schema/mapping.ts';
import type { Source } from './schema/source.ts';
import { UNIFIED_COLUMNS, unifiedSelect } from './schema/unified-columns.ts';
import { addTallies, MAX_PROBLEMS, type Problem, type Tally } from './tally.ts';

const quoted = (value: string) => `'"' || left(${value}, 80) || '"'`;

function problemIn(messages: string): string {
  return `list_any_value(list_transform(${messages}, lambda m: CASE
    WHEN m.role IS NULL THEN 'unknown layout: a message has no role'
    WHEN NOT ${isRole('m.role')} THEN 'unknown role: ' || ${quoted('m.role')}
    WHEN m.content IS NULL THEN 'unknown layout: the text of a message is missing' END))`;
}

/** The query that gives every row of `raw` its 16 columns, and says whether it is written, merged or dropped. */
export function conversionSql(source: Source): string {
  const { key = `_file || ':' || _row`, dropped, droppedPart, malformed, rawRows, merged, ...values } = source.mapping;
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
        (${dropped ?? 'NULL'})::VARCHAR AS _dropped, (${malformed ?? 'NULL'})::VARCHAR AS _malformed${droppedPart ? `, ${droppedPart} AS _dropped_part` : ''}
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

/** Writes the rows that `raw` gives as one Parquet file, in one pass, and says where each raw row went. */
export async function convertPiece(db: Database, source: Source, raw: Table<RawRow>, to: string): Promise<Tally> {
  const conversion = conversionSql(source);
  if (conversion.includes('language_code(')) await db.run(LANGUAGE_SQL);
  const tally = addTallies([]);
  let countedAndKept = 0;
  // For speed, only rows that are dropped, merged or made from several raw rows are passed to JavaScript to be counted.
  defineCountRow(db, ({ file, row, rawRows, isMerged, reason, problem, droppedPart }) => {
    const count = (counts: Record<string, number>, key: string, rows = 1) => (counts[key] = (counts[key] ?? 0) + rows);
    tally.raw += rawRows;
    const isNew = !tally.problems.some((other) => other.row === row && other.file === file);
    if (problem && tally.problems.length < MAX_PROBLEMS && isNew) tally.problems.push({ file, row, problem });
    if (reason && rawRows > 0) count(tally.dropped, reason, rawRows);
    else if (reason) count((tally.droppedParts ??= {}), reason);
    else if (isMerged) tally.merged += rawRows;
    else {
      countedAndKept++;
      if (droppedPart) count((tally.droppedParts ??= {}), droppedPart);
      tally.written += Math.min(rawRows, 1);
      tally.merged += Math.max(rawRows - 1, 0);
    }
    return !reason && !isMerged;
  });
  defineCountMerged(db, (rawRows) => {
    tally.raw += rawRows;
    tally.merged += rawRows;
  });
  const droppedPart = source.mapping.droppedPart ? `coalesce(_dropped_part, '')` : `''`;
  // The OFFSET keeps the filter from being pushed down, where it would build every conversation a second time.
  const { rowsChanged: rows } = await db.connection.run(`
    COPY (
      SELECT ${UNIFIED_COLUMNS.map(({ name }) => name).join(', ')}
      FROM (WITH raw AS NOT MATERIALIZED (FROM ${raw}) FROM (${conversion}) ${source.group ? 'ORDER BY _file, _row' : ''} OFFSET 0)
      WHERE CASE WHEN _dropped IS NULL AND NOT _merged AND _raw_rows > 0 AND ${droppedPart} = ''
        THEN CASE WHEN _raw_rows = 1 THEN true ELSE count_merged(_raw_rows - 1) END ELSE
        count_row(_file, _row, _raw_rows, _merged, coalesce(_dropped, ''), coalesce(_problem, ''), ${droppedPart}) END)
    TO ${text(to)} (FORMAT parquet, COMPRESSION zstd, COMPRESSION_LEVEL 1, ROW_GROUP_SIZE_BYTES '16MB',
      STRING_DICTIONARY_PAGE_SIZE_LIMIT 65536, WRITE_BLOOM_FILTER false)`);
  const plain = rows - countedAndKept;
  return { ...tally, rows, raw: tally.raw + plain, written: tally.written + plain };
}

interface CountedRow extends Problem {
  rawRows: number;
  isMerged: boolean;
  reason: string;
  droppedPart: string;
}

function defineCountRow(db: Database, keep: (row: CountedRow) => boolean): void {
  db.connection.registerScalarFunction(
    DuckDBScalarFunction.create({
      name: 'count_row',
      parameterTypes: [VARCHAR, DOUBLE, DOUBLE, BOOLEAN, VARCHAR, VARCHAR, VARCHAR],
      returnType: BOOLEAN,
      volatile: true,
      mainFunction(_, input, output) {
        const rows = input.getRows() as [string, number, number, boolean, string, string, string][];
        for (const [at, [file, row, rawRows, isMerged, reason, problem, droppedPart]] of rows.entries()) {
          output.setItem(at, keep({ file, row, rawRows, isMerged, reason, problem, droppedPart }));
        }
        output.flush();
      },
    }),
  );
}

/** Every row of a grouped source is counted, so this function takes no text, which would be slow to decode. */
function defineCountMerged(db: Database, count: (rawRows: number) => void): void {
  db.connection.registerScalarFunction(
    DuckDBScalarFunction.create({
      name: 'count_merged',
      parameterTypes: [DOUBLE],
      returnType: BOOLEAN,
      volatile: true,
      mainFunction(_, input, output) {
        for (const [at, rawRows] of input.getColumnValues(0).entries()) {
          count(rawRows as number);
          output.setItem(at, true);
        }
        output.flush();
      },
    }),
  );
}
