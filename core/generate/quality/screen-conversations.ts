import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, readdir, rm } from 'node:fs/promises';
import { VERSION } from '../../package.ts';
import { FORMAT, readStored, replaceFile, writeJson } from '../../storage/folder/durable-file.ts';
import { withLock } from '../../storage/folder/lock.ts';
import { readParquet, text, textList } from '../../storage/tables/sql.ts';
import { Table } from '../../storage/tables/table.ts';
import type { Dataset } from '../run/conversation-tables.ts';
import type { Withheld } from './flags.ts';
import { measureTable, turnColumns } from './measure-table.ts';
import type { QualityTotals } from './totals.ts';

export { qualityRows, type QualityTotals } from './totals.ts';

/** A finished conversation: why it is withheld (or null), and a column for each of its counts and flags. */
export interface ScreenedRow {
  promptId: string;
  withheld: Withheld | null;
  simulated: boolean;
}

export interface ScreenedDataset extends Dataset {
  screened: Table<ScreenedRow>;
  /** The totals of the conversations that are not withheld. */
  quality: QualityTotals;
}

/** Checks every finished conversation. The result is kept under `private/`, so the text is read only once. */
export async function screenConversations(dataset: Dataset, signal?: AbortSignal): Promise<ScreenedDataset> {
  const { db, folder, run } = dataset;
  const screened = new Table<ScreenedRow>('screened');
  const key = await keyOf(dataset);
  const rowsPath = folder.private('quality', `${key}.parquet`);
  const totalsPath = folder.private('quality', `${key}.json`);
  const locked = <T>(work: () => Promise<T>): Promise<T> => withLock(folder.private('quality.lock'), work);

  const kept = await locked(async () => {
    const stored = await readStored<{ format: number; totals: QualityTotals }>(totalsPath);
    if (!stored || !existsSync(rowsPath)) return undefined;
    await db.run(`CREATE OR REPLACE TABLE screened AS FROM ${readParquet(rowsPath)}`);
    return stored.totals;
  });
  if (kept) return { ...dataset, screened, quality: kept };

  const { exclude, redact } = run.job.release;
  await db.run(`CREATE OR REPLACE TABLE excluded_ids AS SELECT unnest(${textList(exclude)}) AS id`);
  const query = `
    SELECT promptId, ordinal::DOUBLE AS ordinal, ${turnColumns('turns')},
      list_contains([t.simulated FOR t IN turns], true) AS simulated,
      promptId IN (FROM excluded_ids) OR sourceId IN (FROM excluded_ids) AS excluded,
      ${redact ? 'prompt' : 'NULL'} AS prompt, persona, profile, assistantSystem, personaSystem
    FROM ${dataset.conversations} WHERE status = 'done'`;
  const totals = await measureTable(db, query, 'screened', signal);

  await locked(async () => {
    await mkdir(folder.private('quality'), { recursive: true });
    for (const name of await readdir(folder.private('quality'))) await rm(folder.private('quality', name));
    await replaceFile(rowsPath, (draft) => db.run(`COPY screened TO ${text(draft)} (FORMAT parquet)`));
    await writeJson(totalsPath, { format: FORMAT, totals });
  });
  return { ...dataset, screened, quality: totals };
}

/** A ledger line never changes, so the kept lines' ids stand for their text, even while a run is appending. */
async function keyOf({ db, run: { job }, outcomes }: Dataset): Promise<string> {
  const lines = await db.one(`
    SELECT count(*)::DOUBLE AS count, bit_xor(md5_number(concat_ws('/', id, ordinal, sourceId)))::VARCHAR AS digest
    FROM ${outcomes} WHERE status = 'done'`);
  const inputs = [VERSION, FORMAT, lines, job.release.exclude, job.release.redact];
  return createHash('sha256').update(JSON.stringify(inputs)).digest('hex').slice(0, 32);
}
