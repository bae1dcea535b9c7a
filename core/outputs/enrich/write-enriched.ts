import { rm } from 'node:fs/promises';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import type { Database } from '../../storage/tables/database.ts';
import { text } from '../../storage/tables/sql.ts';
import { enrichedRows, type Restoration } from './enriched-rows.ts';
import { ParquetAppender } from './parquet-appender.ts';
import { sliceTables } from './release-tables.ts';

/** Each slice holds one of the four threads in Node's pool, and appending to the output needs one too. */
const MAX_OPEN_SLICES = Math.min(availableParallelism() + 1, 3);

export interface WriteOptions {
  files: string[];
  restoration: Restoration;
  /** A folder for the slices. */
  scratch: string;
  onRows: (written: number) => void;
  signal?: AbortSignal;
}

/**
 * Writes the rows of `files` to `out`, in their own order, with their source text restored.
 *
 * DuckDB keeps a join's order only on one thread, and sorting afterwards would hold all the text in memory. So several
 * slices are enriched at once, each into its own file, and those files are then appended in order.
 */
export async function writeEnriched(db: Database, out: string, options: WriteOptions): Promise<void> {
  const slices = await sliceTables(db, options.files);
  const partOf = (index: number): string => join(options.scratch, `${index}.parquet`);
  const writing: Promise<void>[] = [];
  const startNext = (): void => {
    const slice = slices[writing.length];
    if (!slice) return;
    const written = writeSlice(db, enrichedRows(slice, options.restoration), partOf(writing.length));
    // If it fails, the loop below throws the error when it reaches this slice.
    written.catch(() => {});
    writing.push(written);
  };
  try {
    await ParquetAppender.with(out, async (appender) => {
      let rows = 0;
      for (let lane = 0; lane < MAX_OPEN_SLICES; lane++) startNext();
      for (const [index, slice] of slices.entries()) {
        await writing[index];
        options.signal?.throwIfAborted();
        startNext();
        await appender.append(partOf(index));
        await rm(partOf(index));
        options.onRows((rows += slice.to - slice.from));
      }
    });
  } finally {
    await Promise.allSettled(writing);
  }
}

async function writeSlice(db: Database, query: string, part: string): Promise<void> {
  const connection = await db.instance.connect();
  try {
    await connection.run(
      `COPY (${query}) TO ${text(part)} (FORMAT parquet, ROW_GROUP_SIZE 4096, DICTIONARY_SIZE_LIMIT 0)`,
    );
  } finally {
    connection.closeSync();
  }
}
