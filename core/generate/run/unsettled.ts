import type { OutputFolder } from '../../storage/folder/output-folder.ts';
import type { Database } from '../../storage/tables/database.ts';
import { readParquet } from '../../storage/tables/sql.ts';
import { planFile, readRun } from './run-record.ts';
import { Tally } from './tally.ts';

/** The prompts that the folder's last run started and never saved. Their paid turns may still be in Temporal. */
export async function unsettledPrompts(
  db: Database,
  folder: OutputFolder,
): Promise<{ run: number; promptIds: string[] }> {
  const run = await readRun(folder);
  if (!run || run.summary) return { run: 0, promptIds: [] };
  const tally = new Tally(folder, run);
  await tally.catchUp();
  const slots = [];
  for (let slot = 0; slot < tally.admitted; slot++) if (!tally.isClosed(slot)) slots.push(slot);
  if (slots.length === 0) return { run: run.run, promptIds: [] };
  const rows = await db.all<{ promptId: string }>(
    `SELECT promptId FROM ${readParquet(planFile(folder, run.run, 'queue.parquet'))} WHERE slot IN (SELECT unnest([${slots.join(', ')}]))`,
  );
  return { run: run.run, promptIds: rows.map(({ promptId }) => promptId) };
}
