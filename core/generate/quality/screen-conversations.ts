import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, readdir, rm } from 'node:fs/promises';
import { VERSION } from '../../package.ts';
import { FORMAT, readStored, replaceFile, writeJson } from '../../storage/folder/durable-file.ts';
import { withLock } from '../../storage/folder/lock.ts';
import { readParquet, text } from '../../storage/tables/sql.ts';
import type { Table } from '../../storage/tables/table.ts';
import type { Dataset } from '../run/conversation-tables.ts';
import { textColumns } from './conversation-text.ts';
import { measureTable, type Measured, type ScreenedRow } from './measure-table.ts';
import type { QualityTotals } from './totals.ts';
import { ReleaseRules } from './withheld-reason.ts';

export type { ScreenedRow };
export { qualityRows, type QualityTotals } from './totals.ts';

export interface ScreenedDataset extends Dataset {
  screened: Table<ScreenedRow>;
  /** The totals of the conversations that are not withheld. */
  quality: QualityTotals;
}

const TABLE_NAME = 'screened';

/** Checks every finished conversation. The result is cached under `private/`, so the text is read only once. */
export async function screenConversations(dataset: Dataset, signal?: AbortSignal): Promise<ScreenedDataset> {
  const { db, folder } = dataset;
  const key = await cacheKey(dataset);
  const rowsPath = folder.private('quality', `${key}.parquet`);
  const totalsPath = folder.private('quality', `${key}.json`);
  const locked = <T>(work: () => Promise<T>): Promise<T> => withLock(folder.private('quality.lock'), work);

  const cached = await locked(async () => {
    const stored = await readStored<{ format: number; totals: QualityTotals }>(totalsPath);
    if (!stored || !existsSync(rowsPath)) return undefined;
    return {
      screened: await db.createTable<ScreenedRow>(TABLE_NAME, `FROM ${readParquet(rowsPath)}`),
      quality: stored.totals,
    };
  });
  if (cached) return { ...dataset, ...cached };

  const { table, totals } = await measureDataset(dataset, signal);
  await locked(async () => {
    await mkdir(folder.private('quality'), { recursive: true });
    for (const name of await readdir(folder.private('quality'))) await rm(folder.private('quality', name));
    await replaceFile(rowsPath, (draft) => db.run(`COPY ${table} TO ${text(draft)} (FORMAT parquet)`));
    await writeJson(totalsPath, { format: FORMAT, totals });
  });
  return { ...dataset, screened: table, quality: totals };
}

function measureDataset({ db, run: { job }, conversations }: Dataset, signal?: AbortSignal): Promise<Measured> {
  const query = `
    SELECT ${textColumns(job.release.reasoning)}, ordinal::DOUBLE AS ordinal, if(edition > 0, 0, savedAt) AS savedAt,
      list_contains([t.simulated FOR t IN turns], true) AS simulated, coalesce(len(history) = 0, false) AS fromBrief,
      len([f FOR f IN flatten([t.faults FOR t IN turns]) IF f = 'bad_arguments'])::INTEGER AS argumentErrors
    FROM ${conversations} WHERE status = 'done'`;
  return measureTable(db, query, { name: TABLE_NAME, rules: new ReleaseRules(job), target: job.target, signal });
}

/** A ledger line never changes, so its id stands for its text, even while a run is appending. A verdict can come later. */
async function cacheKey({ db, run: { job }, outcomes }: Dataset): Promise<string> {
  const lines = await db.one(`
    SELECT count(*)::DOUBLE AS count,
      bit_xor(md5_number(concat_ws('/', id, ordinal, sourceId, verdict.scores::VARCHAR)))::VARCHAR AS digest
    FROM ${outcomes} WHERE status = 'done'`);
  const { exclude, redact, reasoning } = job.release;
  const inputs = [VERSION, FORMAT, lines, exclude, redact, reasoning, job.judge?.minScore, job.target];
  return createHash('sha256').update(JSON.stringify(inputs)).digest('hex').slice(0, 32);
}
