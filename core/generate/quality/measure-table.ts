import { Readable } from 'node:stream';
import { setImmediate as breathe } from 'node:timers/promises';
import type { DuckDBAppender } from '@duckdb/node-api';
import type { Database } from '../../storage/tables/database.ts';
import { ConversationMeter, type Measurable, type Measures } from './conversation-meter.ts';
import { COUNT_NAMES, FLAG_NAMES } from './flags.ts';
import { totalsOf, type QualityTotals } from './totals.ts';
import { BAND_COUNT } from './variety.ts';

interface Row extends Measurable {
  promptId: string;
  ordinal: number;
  simulated: boolean;
}

const TEXT_FLAGS = FLAG_NAMES.filter((flag) => flag !== 'near_duplicate');
const BANDS = Array.from({ length: BAND_COUNT }, (_, band) => `band${band}`);
const LONGEST_BLOCK_MS = 25;

/** SQL for the `contents` and `speakers` of a list of messages. */
export function turnColumns(messages: string): string {
  return `[coalesce(m.content, '') FOR m IN ${messages}] AS contents,
    array_to_string([m.role[1] FOR m IN ${messages}], '') AS speakers`;
}

/**
 * Streams `query`, whose columns are those of `Row`, into a table of `promptId`, `withheld`, `simulated`, the counts,
 * the flags and `duplicate_of`. Returns the totals of the rows that are not withheld.
 */
export async function measureTable(
  db: Database,
  query: string,
  table: string,
  signal?: AbortSignal,
): Promise<QualityTotals> {
  const typed = (names: readonly string[], type: string): string => names.map((name) => `${name} ${type}`).join(', ');
  await db.run(`CREATE OR REPLACE TABLE measured (promptId VARCHAR, ordinal DOUBLE, simulated BOOLEAN, withheld VARCHAR,
    ${typed(COUNT_NAMES, 'INTEGER')}, ${typed(TEXT_FLAGS, 'BOOLEAN')},
    user_openings VARCHAR, assistant_openings VARCHAR, ${typed(BANDS, 'DOUBLE')})`);
  const meter = new ConversationMeter();
  const appender = await db.connection.createAppender('measured');
  try {
    let rested = performance.now();
    // A stream reads ahead, so DuckDB parses the next chunk while this one is measured.
    for await (const rows of Readable.from(db.chunks<Row>(query), { highWaterMark: 1 }) as AsyncIterable<Row[]>) {
      for (const row of rows) {
        append(appender, row, meter.measure(row));
        if (performance.now() - rested < LONGEST_BLOCK_MS) continue;
        await breathe();
        signal?.throwIfAborted();
        rested = performance.now();
      }
    }
  } finally {
    appender.closeSync();
  }
  signal?.throwIfAborted();

  // Of conversations that are alike, the first that is released counts as the original.
  await db.run(`
    CREATE OR REPLACE TABLE ${table} AS
    WITH ranked AS (FROM measured SELECT ordinal + if(withheld IS NULL, 0, 1e15) AS rank, *),
      bands AS (SELECT rank, unnest([${BANDS.join(', ')}]) AS band FROM ranked WHERE band0 IS NOT NULL),
      shared AS (SELECT band, min(rank) AS first FROM bands GROUP BY band HAVING count(*) > 1),
      copies AS (SELECT rank, min(first) AS first FROM bands JOIN shared USING (band) WHERE first < rank GROUP BY rank),
      originals AS (SELECT copies.rank, promptId AS duplicate_of FROM copies JOIN ranked ON ranked.rank = first)
    SELECT promptId, withheld, simulated, ${[...COUNT_NAMES, ...TEXT_FLAGS].join(', ')},
      duplicate_of IS NOT NULL AS near_duplicate, duplicate_of
    FROM ranked LEFT JOIN originals USING (rank)`);
  const totals = await totalsOf(db, table, 'measured', meter.vocabulary.diversity());
  await db.run('DROP TABLE measured');
  return totals;
}

function append(appender: DuckDBAppender, row: Row, measures: Measures): void {
  appender.appendVarchar(row.promptId);
  appender.appendDouble(row.ordinal);
  appender.appendBoolean(row.simulated);
  if (measures.withheld) appender.appendVarchar(measures.withheld);
  else appender.appendNull();
  for (const name of COUNT_NAMES) appender.appendInteger(measures.counts[name]);
  for (const name of TEXT_FLAGS) appender.appendBoolean(measures.flags[name]);
  appender.appendVarchar(measures.userOpenings.join('\n'));
  appender.appendVarchar(measures.assistantOpenings.join('\n'));
  if (measures.bands) for (const band of measures.bands) appender.appendDouble(band);
  else for (const _ of BANDS) appender.appendNull();
  appender.endRow();
}
