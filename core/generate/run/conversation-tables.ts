import type { OutputFolder } from '../../storage/folder/output-folder.ts';
import type { Database } from '../../storage/tables/database.ts';
import { readParquet } from '../../storage/tables/sql.ts';
import { openLedger, type LedgerTotals } from '../ledger/ledger-tables.ts';
import { openRun, planPath, type RunRecord } from './run-record.ts';

/**
 * Opens a generated folder in `db`. Beside what `openLedger` makes:
 * - table `outcomes`: every planned prompt once, with `ordinal`, `promptId`, `sourceId`, and the `id`, `status`,
 *   `endReason`, `failure` and `turnCount` of its kept record. `status` is null where the ledger has none.
 * - view `conversations`: the kept records of planned prompts, whole, with `ordinal` and `sourceId`, in no order.
 *   Each query of it reads the ledger again.
 */
export async function openConversations(
  db: Database,
  folder: OutputFolder,
): Promise<LedgerTotals & { run: RunRecord }> {
  const run = await openRun(folder);
  const totals = await openLedger(db, folder);
  // DuckDB cannot count a JSON file's rows, and would hash the whole ledger. With joins as written, the left side streams.
  await db.run(`
    CREATE OR REPLACE TABLE outcomes AS
      SELECT ordinal, promptId, sourceId, id, status, endReason, failure, turnCount
      FROM ${readParquet(planPath(folder, run.run))} LEFT JOIN kept USING (promptId);
    SET disabled_optimizers = 'build_side_probe_side,join_order';
    CREATE OR REPLACE VIEW conversations AS
      SELECT ordinal, sourceId, ledger.* FROM ledger JOIN (SELECT id, ordinal, sourceId FROM outcomes) USING (id)`);
  return { ...totals, run };
}
