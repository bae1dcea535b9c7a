import { mkdtemp, readdir, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { readParquet, text } from '../../storage/tables/sql.ts';
import type { ScreenedDataset } from '../quality/screen-conversations.ts';
import { sortedFiles } from '../run/sorted-files.ts';
import { enrichHints, HINTS_KEY } from './enrich-hints.ts';
import { messageFieldsOf, releaseColumns, type MessageFields } from './release-columns.ts';

export interface TrainFiles {
  /** The files' names within the release, in order. */
  files: string[];
  messageFields: MessageFields;
}

/** A query of the conversations that the release holds: those that are finished and not withheld. */
export function releasedConversations({ conversations, screened }: ScreenedDataset): string {
  return `(FROM ${conversations} SEMI JOIN (SELECT promptId FROM ${screened} WHERE withheld IS NULL) USING (promptId))`;
}

/** Writes the released conversations into the folder `draft`, in input order. */
export async function writeTrainParquet(
  dataset: ScreenedDataset,
  draft: string,
  { shardBytes = 5e9, rowGroupBytes = 64e6 } = {},
): Promise<TrainFiles> {
  const { db, run, keptColumns } = dataset;
  const shards = join(draft, 'shards');
  const scratch = await mkdtemp(join(draft, 'rows-'));
  const messageFields = await messageFieldsOf(dataset);
  const kept = keptColumns && !run.job.release.redact ? `LEFT JOIN ${keptColumns} USING (sourceId)` : '';
  const rows = `SELECT ordinal, ${releaseColumns(run.job, messageFields)} FROM ${releasedConversations(dataset)} ${kept}`;
  const sorted = await sortedFiles(dataset, rows, scratch);
  const hints = JSON.stringify(await enrichHints(dataset, readParquet(...sorted)));
  // With one thread, the ends of row groups depend only on the rows, so the same ledger always gives the same bytes.
  await db.run(`
    SET threads = 1;
    SET preserve_insertion_order = false;
    COPY (FROM ${readParquet(...sorted)}) TO ${text(shards)} (
      FORMAT parquet, COMPRESSION zstd, COMPRESSION_LEVEL 1, ROW_GROUP_SIZE_BYTES ${rowGroupBytes}, FILE_SIZE_BYTES ${shardBytes},
      FILENAME_PATTERN '{i}', KV_METADATA {${HINTS_KEY}: ${text(hints)}}
    );
    RESET preserve_insertion_order;
    RESET threads`);

  const count = (await readdir(shards)).length;
  const padded = (value: number): string => String(value).padStart(5, '0');
  const files = Array.from({ length: count }, (_, index) =>
    count === 1 ? 'train.parquet' : `train-${padded(index)}-of-${padded(count)}.parquet`,
  );
  for (const [index, name] of files.entries()) await rename(join(shards, `${index}.parquet`), join(draft, name));
  for (const path of [shards, scratch]) await rm(path, { recursive: true });
  return { files, messageFields };
}
