import { mkdtemp, readdir, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { readParquet, text } from '../../storage/tables/sql.ts';
import type { ScreenedDataset } from '../quality/screen-conversations.ts';
import { sortedFiles } from '../run/sorted-files.ts';
import { enrichHints, HINTS_KEY } from './enrich-hints.ts';

/** Writes the finished conversations that are not withheld, in input order. Returns the files' names. */
export async function writeTrainParquet(
  dataset: ScreenedDataset,
  draft: string,
  { shardBytes = 5e9, rowGroupBytes = 64e6 } = {},
): Promise<string[]> {
  const { db, run, conversations, screened } = dataset;
  const opening = run.job.release.redact ? 'NULL::VARCHAR' : 'prompt';
  const hints = JSON.stringify(enrichHints(run.job, run.sources));
  const shards = join(draft, 'shards');
  const scratch = await mkdtemp(join(draft, 'rows-'));
  const rows = `
    SELECT ordinal, promptId AS prompt_id, personaId AS persona_uuid,
      list_prepend({role: 'user', content: ${opening}}, [{role: t.role, content: t.content} FOR t IN turns]) AS messages,
      (turnCount + 1)::INTEGER AS turns, endReason AS end_reason
    FROM ${conversations} SEMI JOIN (SELECT promptId FROM ${screened} WHERE withheld IS NULL) USING (promptId)`;
  const sorted = await sortedFiles(dataset, rows, scratch);
  // One thread, because where row groups end must depend on the rows alone: the same ledger gives the same bytes.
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
  const names = Array.from({ length: count }, (_, index) =>
    count === 1 ? 'train.parquet' : `train-${padded(index)}-of-${padded(count)}.parquet`,
  );
  for (const [index, name] of names.entries()) await rename(join(shards, `${index}.parquet`), join(draft, name));
  for (const path of [shards, scratch]) await rm(path, { recursive: true });
  return names;
}
