import { InputError } from '../../errors.ts';
import type { Spend } from '../../model/spend.ts';
import { FORMAT } from '../../storage/folder/durable-file.ts';
import type { OutputFolder } from '../../storage/folder/output-folder.ts';
import type { Database } from '../../storage/tables/database.ts';
import { fileList, identifier, text } from '../../storage/tables/sql.ts';
import type { Table } from '../../storage/tables/table.ts';
import { RECORD_COLUMNS, type LedgerRecord } from './record.ts';
import { listSegments } from './segments.ts';

/** A record without its text. `messageCount` includes the messages that came from the source. */
export type Execution = Pick<LedgerRecord, (typeof SUMMARY_FIELDS)[number]> & { messageCount: number };

const SUMMARY_FIELDS = [
  'format',
  'id',
  'run',
  'promptId',
  'edition',
  'execution',
  'savedAt',
  'status',
  'endReason',
  'failure',
  'spend',
  'turnCount',
  'droppedReasoning',
  'verdict',
  'judgedRecord',
] as const;

export interface Ledger {
  /** Every line. Each query of it reads the files again. */
  lines: Table<LedgerRecord>;
  /** Each execution once, however often it was saved. */
  executions: Table<Execution>;
  /** Everything that was paid for, over all runs. */
  spend: Spend[];
  /** Lines that could not be read: the torn end of a write that was never acknowledged, or damage. */
  unreadableLines: number;
}

export async function openLedger(db: Database, folder: OutputFolder): Promise<Ledger> {
  const paths = (await listSegments(folder)).filter(({ bytes }) => bytes > 0).map(({ path }) => path);
  const lines = await db.createView<LedgerRecord>('ledger', paths.length > 0 ? scan(paths) : nothing());
  const summaries = await db.createTable<Execution>(
    'ledger_lines',
    `SELECT ${SUMMARY_FIELDS.join(', ')}, coalesce(historyCount, 1) + turnCount AS messageCount FROM ${lines}`,
  );
  const { format, unreadableLines } = await db.one<{ format: number | null; unreadableLines: number }>(
    `SELECT max(format) AS format, count(*) FILTER (id IS NULL)::DOUBLE AS "unreadableLines" FROM ${summaries}`,
  );
  if ((format ?? FORMAT) > FORMAT) {
    throw new InputError(`The ledger in ${folder.path} is from a later Colloquy. Upgrade Colloquy to open it.`);
  }
  const executions = await db.createTable<Execution>(
    'executions',
    `FROM ${summaries} WHERE id IS NOT NULL
     QUALIFY row_number() OVER (PARTITION BY execution, promptId ORDER BY status <> 'done', savedAt, id) = 1`,
  );
  await db.run(`DROP TABLE ${summaries}`);
  // DuckDB cannot count a JSON file's rows, and would hash the whole ledger.
  await db.joinAsWritten();
  return { lines, executions, spend: await db.all<Spend>(sumOfSpend(`FROM ${executions}`)), unreadableLines };
}

/** A query that adds up the `spend` lists of `rows` into `Spend` entries, for each value of the columns `per`. */
export function sumOfSpend(rows: string, per: string[] = []): string {
  const keys = per.map((column) => `${column}, `).join('');
  const sums = ['calls', 'input', 'cachedInput', 'output', 'cacheWriteInput', 'billedUsd'];
  return `SELECT ${keys} model, tier, estimated, ${sums.map((name) => `sum("${name}") AS "${name}"`).join(', ')}
    FROM (SELECT ${keys} unnest(spend, recursive := true) FROM (${rows}))
    GROUP BY ${keys} model, tier, estimated, billedUsd IS NULL ORDER BY ALL`;
}

const COLUMNS = Object.entries(RECORD_COLUMNS);

function scan(paths: string[]): string {
  const columns = COLUMNS.map(([name, type]) => `${text(name)}: ${text(type)}`).join(', ');
  // A torn line becomes a row of nulls, which is counted above.
  return `FROM read_json(${fileList(paths)}, format = 'newline_delimited', columns = {${columns}},
    ignore_errors = true, hive_partitioning = false)`;
}

function nothing(): string {
  return `SELECT ${COLUMNS.map(([name, type]) => `NULL::${type} AS ${identifier(name)}`).join(', ')} WHERE false`;
}
