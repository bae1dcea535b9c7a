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
import { measureRelease, type GeneratedStats } from './generated-stats.ts';
import { licenseNotice } from './license.ts';
import { promptOrigins } from './prompt-origins.ts';
import { writeTrainParquet } from './train-parquet.ts';

export interface ReleaseOptions {
  stopReason?: StopReason;
  signal?: AbortSignal;
  /** Runs once the release is in place, while its tables are still open. The report is written here. */
  onReleased?: (dataset: ScreenedDataset) => Promise<unknown>;
}

/** Turns a folder's ledger into its release and its list of failures, unless a later run has started. */
export async function writeRelease(
  folder: OutputFolder,
  runNumber: number,
  options: ReleaseOptions = {},
): Promise<RunSummary> {
  const { stopReason, signal } = options;
  // A superseded run stops here, before it reads the whole ledger for nothing.
  await folder.asRun(runNumber, () => Promise.resolve());
  return Database.with({ spillIn: folder.private(), signal }, async (db) => {
    const dataset = await screenConversations(await openDataset(db, folder), signal);
    const { run } = dataset;
    const simulated = await isSimulated(dataset);
    const summary = await installRelease(folder, runNumber, async (draft) => {
      signal?.throwIfAborted();
      const stats = await writeFiles(dataset, draft, simulated);
      const result = await summarise(dataset, stats, stopReason);
      const installed = async (): Promise<void> => {
        await writeFailures(dataset);
        await writeRun(folder, { ...run, summary: result });
      };
      return { manifest: { kind: 'generate', simulated, sources: run.sources }, installed, result };
    });
    await options.onReleased?.({ ...dataset, run: { ...run, summary } });
    return summary;
  });
}

/** Whether the built-in simulator wrote or judged any finished conversation. */
async function isSimulated({ db, screened, outcomes }: ScreenedDataset): Promise<boolean> {
  const { simulated } = await db.one<{ simulated: boolean }>(`
    SELECT EXISTS (FROM ${screened} WHERE simulated) OR EXISTS (FROM ${outcomes} WHERE verdict.simulated) AS simulated`);
  return simulated;
}

/** Writes every file of the release except its manifest. */
async function writeFiles(dataset: ScreenedDataset, draft: string, simulated: boolean): Promise<GeneratedStats> {
  const { db, folder, run, ledger } = dataset;
  const train = await writeTrainParquet(dataset, draft);
  const paths = train.files.map((name) => join(draft, name));
  const stats = await measureRelease(dataset, paths);
  const promptRepos = [...new Set((await promptOrigins(folder, run)).map(({ repo }) => repo))];
  const { ledgerFormat } = await db.one<{ ledgerFormat: number }>(
    `SELECT coalesce(min(format), ${run.format}) AS "ledgerFormat" FROM ${ledger.executions}`,
  );
  await writeFile(join(draft, 'stats.json'), toJson(stats));
  await writeFile(
    join(draft, 'README.md'),
    generatedCard({ ...train, run, stats, simulated, ledgerFormat, promptRepos }),
  );
  await copyFile(packagePath('assets', 'enrich.py'), join(draft, 'enrich.py'));
  if (run.job.release.licenseFile) await copyFile(planFile(folder, run.run, 'LICENSE'), join(draft, 'LICENSE'));
  else await writeFile(join(draft, 'LICENSE'), licenseNotice(run.job.release));
  return stats;
}

async function summarise(
  { db, run: { job }, ledger: { spend, unreadableLines }, outcomes }: ScreenedDataset,
  { planned, rows, withheld, failed, notReached, droppedReasoning }: GeneratedStats,
  stopReason?: StopReason,
): Promise<RunSummary> {
  const { awaitingRedo } = await db.one<{ awaitingRedo: number }>(
    `SELECT count(*)::DOUBLE AS "awaitingRedo" FROM ${outcomes} WHERE awaitsRedo AND status = 'done'`,
  );
  return {
    planned,
    rows,
    withheld,
    failed,
    notReached,
    calls: spend.reduce((sum, { calls }) => sum + calls, 0),
    tokens: tokensOf(spend),
    usd: usdOf(spend, job.prices),
    estimated: spend.some(({ estimated }) => estimated) || undefined,
    target: job.target,
    awaitingRedo: awaitingRedo || undefined,
    stopReason: notReached + awaitingRedo > 0 ? stopReason : undefined,
    droppedReasoning,
    unreadableLines: unreadableLines || undefined,
  };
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
