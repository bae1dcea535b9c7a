import { InputError } from '../../errors.ts';
import type { Spend } from '../../model/spend.ts';
import { FORMAT } from '../../storage/folder/durable-file.ts';
import type { OutputFolder } from '../../storage/folder/output-folder.ts';
import type { Database } from '../../storage/tables/database.ts';
import { fileList, identifier, text } from '../../storage/tables/sql.ts';
import { RECORD_COLUMNS } from './record.ts';
import { listSegments } from './segments.ts';

export interface LedgerTotals {
  /** Everything paid for, over all runs. */
  spend: Spend[];
  /** Lines that could not be read: the torn end of a write that was never acknowledged, or damage. */
  unreadableLines: number;
}

/**
 * Opens the ledger in `db`:
 * - view `ledger`: every line, with the fields of `LedgerRecord`. Each query of it reads the files again.
 * - table `executions`: each execution once, without its text, and with `turnCount`.
 * - table `kept`: the one execution that counts for each prompt.
 */
export async function openLedger(db: Database, folder: OutputFolder): Promise<LedgerTotals> {
  const paths = (await listSegments(folder)).filter(({ bytes }) => bytes > 0).map(({ path }) => path);
  await db.run(`
    CREATE OR REPLACE VIEW ledger AS ${paths.length > 0 ? scan(paths) : nothing()};
    CREATE OR REPLACE TABLE ledger_lines AS
      SELECT format, id, run, promptId, edition, execution, savedAt, status, endReason, failure, spend, turnCount
      FROM ledger`);
  const lines = await db.one<{ format: number | null; unreadable: number }>(
    `SELECT max(format) AS format, count(*) FILTER (id IS NULL)::DOUBLE AS unreadable FROM ledger_lines`,
  );
  if ((lines.format ?? FORMAT) > FORMAT) {
    throw new InputError(`The ledger in ${folder.path} is from a later Colloquy. Upgrade Colloquy to open it.`);
  }
  // The first finished text wins, so a reset or a zombie cannot change a row that may already be published.
  await db.run(`
    CREATE OR REPLACE TABLE executions AS FROM ledger_lines WHERE id IS NOT NULL
      QUALIFY row_number() OVER (PARTITION BY execution, promptId ORDER BY status <> 'done', savedAt, id) = 1;
    DROP TABLE ledger_lines;
    CREATE OR REPLACE TABLE kept AS FROM executions
      QUALIFY row_number() OVER (
        PARTITION BY promptId
        ORDER BY edition DESC, CASE status WHEN 'done' THEN savedAt END NULLS LAST, turnCount DESC, savedAt DESC, id
      ) = 1`);
  const spend = await db.all<Spend>(`
    SELECT model, sum(calls) AS calls, sum(input) AS input, sum(cachedInput) AS "cachedInput", sum(output) AS output
    FROM (SELECT unnest(spend, recursive := true) FROM executions) GROUP BY model ORDER BY model`);
  return { spend, unreadableLines: lines.unreadable };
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
