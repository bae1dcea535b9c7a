import { copyFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { tokensOf } from '../../model/spend.ts';
import { packagePath } from '../../package.ts';
import { replaceFile, toJson } from '../../storage/folder/durable-file.ts';
import type { OutputFolder } from '../../storage/folder/output-folder.ts';
import { installRelease } from '../../storage/release/install-release.ts';
import { Database } from '../../storage/tables/database.ts';
import { text } from '../../storage/tables/sql.ts';
import { usdOf } from '../job/cost.ts';
import { screenConversations, type ScreenedDataset } from '../quality/screen-conversations.ts';
import { openDataset } from '../run/conversation-tables.ts';
import { planFile, writeRun, type RunSummary, type StopReason } from '../run/run-record.ts';
import { generatedCard } from './generated-card.ts';
import { measureRelease } from './generated-stats.ts';
import { licenseNotice } from './license.ts';
import { writeTrainParquet } from './train-parquet.ts';

export interface ReleaseOptions {
  stopReason?: StopReason;
  signal?: AbortSignal;
  /** Runs once the release is in place, while its tables are still open. The report is written here. */
  onReleased?: (dataset: ScreenedDataset) => Promise<unknown>;
}

/** Turns a folder's ledger into its release and its list of failures, if `runNumber` is still the latest. */
export async function writeRelease(
  folder: OutputFolder,
  runNumber: number,
  options: ReleaseOptions = {},
): Promise<RunSummary> {
  const { stopReason, signal } = options;
  await folder.asRun(runNumber, () => Promise.resolve());
  return Database.with({ spillIn: folder.private(), signal }, async (db) => {
    const dataset = await screenConversations(await openDataset(db, folder), signal);
    const { run } = dataset;
    const { spend, unreadableLines } = dataset.ledger;
    const { job, sources } = run;
    const { simulated } = await db.one<{ simulated: boolean }>(
      `SELECT coalesce(bool_or(simulated), false) AS simulated FROM ${dataset.screened}`,
    );

    const summary = await installRelease(folder, runNumber, async (draft) => {
      signal?.throwIfAborted();
      const files = await writeTrainParquet(dataset, draft);
      const stats = await measureRelease(
        dataset,
        files.map((name) => join(draft, name)),
      );
      await writeFile(join(draft, 'stats.json'), toJson(stats));
      await writeFile(join(draft, 'README.md'), generatedCard({ job, sources, stats, files, simulated }));
      await copyFile(packagePath('assets', 'enrich.py'), join(draft, 'enrich.py'));
      if (job.release.licenseFile) await copyFile(planFile(folder, run.run, 'LICENSE'), join(draft, 'LICENSE'));
      else await writeFile(join(draft, 'LICENSE'), licenseNotice(job.release));

      const { planned, rows, withheld, failed, notReached } = stats;
      const result: RunSummary = {
        planned,
        rows,
        withheld,
        failed,
        notReached,
        calls: spend.reduce((sum, { calls }) => sum + calls, 0),
        tokens: tokensOf(spend),
        usd: usdOf(spend, job.prices),
        stopReason: notReached > 0 ? stopReason : undefined,
        unreadableLines: unreadableLines || undefined,
      };
      const installed = async (): Promise<void> => {
        await writeFailures(dataset);
        await writeRun(folder, { ...run, summary: result });
      };
      return { manifest: { kind: 'generate', simulated, sources }, installed, result };
    });
    await options.onReleased?.({ ...dataset, run: { ...run, summary } });
    return summary;
  });
}

function writeFailures({ db, folder, outcomes }: ScreenedDataset): Promise<void> {
  return replaceFile(folder.private('failures.jsonl'), (draft) =>
    db.run(`
      COPY (
        SELECT promptId AS prompt_id, failure.kind, failure.cause, turnCount AS turns_kept
        FROM ${outcomes} WHERE status = 'failed' ORDER BY ordinal
      ) TO ${text(draft)} (FORMAT json)`),
  );
}
