import { Readable } from 'node:stream';
import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import type { DuckDBAppender } from '@duckdb/node-api';
import type { Database } from '../../storage/tables/database.ts';
import type { Table } from '../../storage/tables/table.ts';
import { ConversationMeter, type Measurable, type Measures } from './conversation-meter.ts';
import { COUNT_NAMES, TEXT_FLAGS, type Count, type Flag, type Withheld } from './flags.ts';
import { BAND_COLUMNS, findDuplicateOpenings, findDuplicates, type Ranked } from './near-duplicates.ts';
import { totalsOf, type QualityTotals } from './totals.ts';
import { packWords } from './vocabulary.ts';
import type { ReleaseRules } from './withheld-reason.ts';

/** A finished conversation: why it is withheld (or null), and a column for each of its counts and flags. */
export interface ScreenedRow extends Record<Count, number>, Record<Flag, boolean> {
  promptId: string;
  withheld: Withheld | null;
  simulated: boolean;
  /** The id of the conversation that it is a near-duplicate of. */
  duplicate_of: string | null;
}

export interface Measured {
  table: Table<ScreenedRow>;
  /** The totals of the rows that are not withheld. */
  totals: QualityTotals;
}

interface MeasureOptions {
  /** The name of the table to create. */
  name: string;
  rules?: ReleaseRules;
  /** The number of rows to release. Those that were saved later are withheld. */
  target?: number;
  signal?: AbortSignal;
}

interface InputRow extends Measurable {
  ordinal: number;
  /** Zero for a row that `--redo` asked for, which must not lose its place among the rows of a target. */
  savedAt: number;
  simulated: boolean;
}

interface MeasuredRow extends Omit<Ranked, 'rank'> {
  withheld: Withheld | null;
  from_brief: boolean;
  user_openings: string;
  assistant_openings: string;
}

/** Measuring yields this often, so that the worker's heartbeats and a cancellation get through. */
const MAX_BLOCKING_MS = 25;

/** Measures the rows of `query`, whose columns are those of `InputRow`. */
export async function measureTable(db: Database, query: string, options: MeasureOptions): Promise<Measured> {
  const meter = new ConversationMeter(options.rules);
  const measured = await measureEachRow(db, query, meter, options);
  if (options.target !== undefined) await withholdOverTarget(db, measured, meter, options.target);

  // Released rows rank first, so that a released row is never called the duplicate of a withheld one.
  const ranked = await db.createView<MeasuredRow & Ranked>(
    'ranked_measures',
    `SELECT ordinal + if(withheld IS NULL, 0, 1e15) AS rank, * FROM ${measured}`,
  );
  const duplicates = await findDuplicates(db, ranked);
  const openings = await findDuplicateOpenings(db, ranked);
  const flagged = await db.createView<MeasuredRow>(
    'flagged_measures',
    `SELECT *, duplicate_of IS NOT NULL AS near_duplicate, rank IN (FROM ${openings}) AS duplicate_opening
     FROM ${ranked} LEFT JOIN ${duplicates} USING (rank)`,
  );
  const table = await db.createTable<ScreenedRow>(
    options.name,
    `SELECT promptId, withheld, simulated, ${[...COUNT_NAMES, ...TEXT_FLAGS].join(', ')},
       near_duplicate, duplicate_opening, duplicate_of FROM ${flagged}`,
  );
  const totals = await totalsOf(db, flagged, meter.vocabulary.diversity());
  await db.run(
    `DROP VIEW ${flagged}; DROP VIEW ${ranked}; DROP TABLE ${duplicates}; DROP TABLE ${openings}; DROP TABLE ${measured}`,
  );
  return { table, totals };
}

async function measureEachRow(
  db: Database,
  query: string,
  meter: ConversationMeter,
  { target, signal }: MeasureOptions,
): Promise<Table<MeasuredRow>> {
  const columns = (type: string, ...names: string[]): string[] => names.map((name) => `NULL::${type} AS ${name}`);
  // `appendRow` writes the columns in this order.
  const schema = [
    ...columns(
      'VARCHAR',
      'promptId',
      'withheld',
      'user_openings',
      'assistant_openings',
      'opening_features',
      'opening_bands',
    ),
    ...columns('DOUBLE', 'ordinal', 'savedAt', ...BAND_COLUMNS),
    ...columns('BOOLEAN', 'simulated', 'from_brief', ...TEXT_FLAGS),
    ...columns('INTEGER', ...COUNT_NAMES),
    ...columns('BLOB', 'packed_words'),
  ];
  const measured = await db.createTable<MeasuredRow>('measured', `SELECT ${schema.join(', ')} LIMIT 0`);
  const appender = await db.connection.createAppender(measured.name);
  try {
    let yieldedAt = performance.now();
    // A stream reads ahead, so DuckDB parses the next chunk while this one is measured.
    for await (const rows of Readable.from(db.chunks<InputRow>(query), { highWaterMark: 1 }) as AsyncIterable<
      InputRow[]
    >) {
      for (const row of rows) {
        const measures = meter.measure(row);
        appendRow(appender, row, measures, target === undefined ? undefined : packWords(meter.userText));
        if (performance.now() - yieldedAt < MAX_BLOCKING_MS) continue;
        await yieldToEventLoop();
        signal?.throwIfAborted();
        yieldedAt = performance.now();
      }
    }
  } finally {
    appender.closeSync();
  }
  signal?.throwIfAborted();
  return measured;
}

function appendRow(appender: DuckDBAppender, row: InputRow, measures: Measures, packedWords?: Uint8Array): void {
  const { withheld, userOpenings, assistantOpenings, opening, bands } = measures;
  const sketch = [opening && JSON.stringify(opening.features), opening && JSON.stringify(opening.bands)];
  for (const text of [row.promptId, withheld, userOpenings.join('\n'), assistantOpenings.join('\n'), ...sketch]) {
    if (typeof text === 'string') appender.appendVarchar(text);
    else appender.appendNull();
  }
  appender.appendDouble(row.ordinal);
  appender.appendDouble(row.savedAt);
  if (bands) for (const band of bands) appender.appendDouble(band);
  else for (const _ of BAND_COLUMNS) appender.appendNull();
  appender.appendBoolean(row.simulated);
  appender.appendBoolean(row.fromBrief);
  for (const name of TEXT_FLAGS) appender.appendBoolean(measures.flags[name]);
  for (const name of COUNT_NAMES) appender.appendInteger(measures.counts[name]);
  if (packedWords) appender.appendBlob(packedWords);
  else appender.appendNull();
  appender.endRow();
}

/** Keeps the first `target` rows that were saved, so that a row that is finished later never displaces a released one. */
async function withholdOverTarget(
  db: Database,
  measured: Table<MeasuredRow>,
  { vocabulary }: ConversationMeter,
  target: number,
): Promise<void> {
  await db.run(`
    UPDATE ${measured} SET withheld = 'over_target'
    WHERE ordinal IN (SELECT ordinal FROM ${measured} WHERE withheld IS NULL ORDER BY savedAt, ordinal OFFSET ${target})`);
  const surplus = `SELECT packed_words AS words FROM ${measured} WHERE withheld = 'over_target'`;
  for await (const rows of db.chunks<{ words: Uint8Array }>(surplus)) {
    for (const { words } of rows) vocabulary.remove(words);
  }
}
