import { rm } from 'node:fs/promises';
import { basename } from 'node:path';
import { counted } from '../../format.ts';
import type { Job } from '../../generate/job/schema.ts';
import { screenConversations, type ScreenedDataset } from '../../generate/quality/screen-conversations.ts';
import { commercialObstacle, promptOrigins } from '../../generate/release/prompt-origins.ts';
import { openDataset } from '../../generate/run/conversation-tables.ts';
import { sortedFiles } from '../../generate/run/sorted-files.ts';
import type { OutputFolder } from '../../storage/folder/output-folder.ts';
import type { Database } from '../../storage/tables/database.ts';
import { readParquet } from '../../storage/tables/sql.ts';
import { generatedRows, isDetailed, pairRows, type GeneratedSource } from './generated-columns.ts';
import { MAX_PART_ROWS, rowsOf, writePartFile, type OpenedInput, type OpenOptions, type Part } from './parts.ts';

const PAIR_FILE_BYTES = 32_000_000;

/** Copies a generated folder's conversations from its ledger to Parquet files in the scratch folder, in input order. */
export async function openGenerated(folder: OutputFolder, options: OpenOptions): Promise<OpenedInput> {
  const { db, format, withReasoning, signal } = options;
  const dataset = await screenConversations(await openDataset(db, folder), signal);
  const { run } = dataset;
  const { job } = run;
  const name = basename(folder.path);
  const source: GeneratedSource = { job, folderId: (await folder.open()).id, name, format, withReasoning };
  const paths = await writeParts(dataset, source, options.scratch);

  const origins = await promptOrigins(folder, run);
  const shared: Omit<Part, 'rows'> = {
    kind: 'generated',
    input: folder.path,
    source: name,
    split: 'train',
    isBenchmark: origins.length > 0 && origins.every((origin) => origin.benchmark),
    commercialObstacle: await commercialObstacle(folder, run),
    detailed: isDetailed(source),
    listsOmissions: format === 'unified' || format === 'arrow',
    criteria: Object.keys(job.judge?.criteria ?? {}),
    keptColumns: job.prompts.keep,
  };
  const prompt = job.prompts.use === 'brief' ? '_brief' : undefined;
  return {
    parts: paths.map((path) => ({ ...shared, rows: rowsOf(path, 'train', prompt) })),
    missing: await countMissing(dataset, format === 'debug'),
    warnings: await simulatorWarnings(dataset, name),
  };
}

async function writeParts(dataset: ScreenedDataset, source: GeneratedSource, scratch: string): Promise<string[]> {
  const { db, conversations, screened, keptColumns } = dataset;
  const joined = `FROM ${conversations} LEFT JOIN ${screened} USING (promptId)
    ${keptColumns ? `LEFT JOIN ${keptColumns} USING (sourceId)` : ''}
    ${source.format === 'debug' ? '' : `WHERE status = 'done'`}`;
  const paths = await sortedFiles(dataset, generatedRows(joined, source), scratch);
  if (source.format !== 'dpo' || !source.job.roles.rival) return paths;

  const pairFiles = [];
  for (const path of paths) pairFiles.push(...(await writePairs(db, path, source.job)));
  return pairFiles;
}

/**
 * Replaces a file of conversations by files of their pairs. Each pair repeats the messages before it, so the pairs of a
 * long conversation are many times its size. They are divided among files that each fit in memory.
 */
async function writePairs(db: Database, path: string, job: Job): Promise<string[]> {
  const conversations = readParquet(path);
  const starts = await db.all<{ start: number }>(`
    SELECT min(file_row_number)::DOUBLE AS start
    FROM (SELECT file_row_number, sum(bytes) OVER (ORDER BY file_row_number) - bytes AS bytesBefore
      FROM (SELECT file_row_number, len(_compared) * strlen(to_json(messages)) AS bytes FROM ${conversations}))
    GROUP BY bytesBefore // ${PAIR_FILE_BYTES} ORDER BY start`);
  const files = [];
  for (const [at, { start }] of (starts.length > 0 ? starts : [{ start: 0 }]).entries()) {
    const end = starts[at + 1]?.start ?? MAX_PART_ROWS;
    const range = `FROM ${conversations} WHERE file_row_number >= ${start} AND file_row_number < ${end}`;
    const file = `${path}.pairs-${at}`;
    await writePartFile(db, pairRows(range, job), file);
    files.push(file);
  }
  await rm(path);
  return files;
}

/** Counts the planned conversations that get no row. `withUnfinished` gives one to all that the ledger has. */
async function countMissing(
  { db, outcomes }: ScreenedDataset,
  withUnfinished: boolean,
): Promise<OpenedInput['missing']> {
  const counts = await db.all<{ reason: string; count: number }>(`
    SELECT if(status = 'failed', 'failed', 'not reached') AS reason, count(*)::DOUBLE AS count FROM ${outcomes}
    WHERE status IS NULL OR (status <> 'done' AND NOT ${withUnfinished}) GROUP BY reason ORDER BY reason`);
  return counts.map(({ reason, count }) => [reason, count]);
}

async function simulatorWarnings({ db, screened }: ScreenedDataset, name: string): Promise<string[]> {
  const { count } = await db.one<{ count: number }>(
    `SELECT count(*)::DOUBLE AS count FROM ${screened} WHERE simulated`,
  );
  if (count === 0) return [];
  return [
    `The built-in simulator, not a model, wrote ${counted(count, 'conversation')} of ${name}. Do not train on them.`,
  ];
}
