import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, readdir, rm } from 'node:fs/promises';
import { VERSION } from '../../package.ts';
import { FORMAT, readStored, replaceFile, writeJson } from '../../storage/folder/durable-file.ts';
import { withLock } from '../../storage/folder/lock.ts';
import type { OutputFolder } from '../../storage/folder/output-folder.ts';
import type { Database } from '../../storage/tables/database.ts';
import { readParquet, text, textList } from '../../storage/tables/sql.ts';
import type { RunRecord } from '../run/run-record.ts';
import { measureTable, turnColumns } from './measure-table.ts';
import type { QualityTotals } from './totals.ts';

export { qualityRows, type QualityTotals } from './totals.ts';

/**
 * After `openConversations`, makes table `screened`: for each finished conversation its `promptId`, why it is
 * `withheld` (or null), whether it is `simulated`, and its counts and flags. Returns the totals of those not withheld.
 * The result is kept under `private/`, so the text is read once however many commands ask.
 */
export async function screenConversations(
  db: Database,
  folder: OutputFolder,
  run: RunRecord,
  signal?: AbortSignal,
): Promise<QualityTotals> {
  const key = await keyOf(db, run);
  const rowsPath = folder.private('quality', `${key}.parquet`);
  const totalsPath = folder.private('quality', `${key}.json`);
  const locked = <T>(work: () => Promise<T>): Promise<T> => withLock(folder.private('quality.lock'), work);

  const kept = await locked(async () => {
    const stored = await readStored<{ format: number; totals: QualityTotals }>(totalsPath);
    if (!stored || !existsSync(rowsPath)) return undefined;
    await db.run(`CREATE OR REPLACE TABLE screened AS FROM ${readParquet(rowsPath)}`);
    return stored.totals;
  });
  if (kept) return kept;

  const { exclude, redact } = run.job.release;
  await db.run(`CREATE OR REPLACE TABLE excluded_ids AS SELECT unnest(${textList(exclude)}) AS id`);
  const query = `
    SELECT promptId, ordinal::DOUBLE AS ordinal, ${turnColumns('turns')},
      list_contains([t.simulated FOR t IN turns], true) AS simulated,
      promptId IN (FROM excluded_ids) OR sourceId IN (FROM excluded_ids) AS excluded,
      ${redact ? 'prompt' : 'NULL'} AS prompt, persona, profile, assistantSystem, personaSystem
    FROM conversations WHERE status = 'done'`;
  const totals = await measureTable(db, query, 'screened', signal);

  await locked(async () => {
    await mkdir(folder.private('quality'), { recursive: true });
    for (const name of await readdir(folder.private('quality'))) await rm(folder.private('quality', name));
    await replaceFile(rowsPath, (draft) => db.run(`COPY screened TO ${text(draft)} (FORMAT parquet)`));
    await writeJson(totalsPath, { format: FORMAT, totals });
  });
  return totals;
}

/** A ledger line never changes, so the kept lines' ids stand for their text, even while a run is appending. */
async function keyOf(db: Database, { job }: RunRecord): Promise<string> {
  const lines = await db.one(`
    SELECT count(*)::DOUBLE AS count, bit_xor(md5_number(concat_ws('/', id, ordinal, sourceId)))::VARCHAR AS digest
    FROM outcomes WHERE status = 'done'`);
  const inputs = [VERSION, FORMAT, lines, job.release.exclude, job.release.redact];
  return createHash('sha256').update(JSON.stringify(inputs)).digest('hex').slice(0, 32);
}
