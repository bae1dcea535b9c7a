import { rm } from 'node:fs/promises';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import type { Database } from '../../storage/tables/database.ts';
import { readParquet, text } from '../../storage/tables/sql.ts';
import { ParquetAppender } from './parquet-appender.ts';
import { sliceTables, type Slice } from './release-tables.ts';

/** Each holds one of Node's four pool threads, and the appending needs the last. */
const SLICES_AT_ONCE = Math.min(availableParallelism() + 1, 3);

export interface WriteOptions {
  files: string[];
  /** A folder for the slices. */
  scratch: string;
  onRows: (written: number) => void;
  signal?: AbortSignal;
}

/**
 * Writes `files` to `out`, joined through table `links` to `prompts` and `personas`, in their own order.
 *
 * DuckDB keeps a join's order only on one thread, and sorting afterwards would hold all the text. So slices are joined
 * side by side, each by position, and their pages appended in order.
 */
export async function writeEnriched(db: Database, out: string, options: WriteOptions): Promise<void> {
  const slices = await sliceTables(db, options.files);
  const partOf = (index: number): string => join(options.scratch, `${index}.parquet`);
  const writing: Promise<void>[] = [];
  const startNext = (): void => {
    const slice = slices[writing.length];
    if (!slice) return;
    const written = writeSlice(db, slice, partOf(writing.length));
    // Its failure is thrown when its turn comes.
    written.catch(() => {});
    writing.push(written);
  };
  try {
    await ParquetAppender.with(out, async (appender) => {
      let rows = 0;
      for (let lane = 0; lane < SLICES_AT_ONCE; lane++) startNext();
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

async function writeSlice(db: Database, { file, path, from, to }: Slice, part: string): Promise<void> {
  const connection = await db.instance.connect();
  try {
    await connection.run(`
      COPY (
        SELECT
          released.* REPLACE (list_transform(released.messages, lambda message, place: {
            'role': message.role,
            'content': CASE WHEN place = 1 THEN coalesce(message.content, restored.prompt) ELSE message.content END
          }) AS messages),
          restored.* EXCLUDE (prompt)
        FROM (FROM ${readParquet(path)} WHERE file_row_number >= ${from} AND file_row_number < ${to}) AS released
        POSITIONAL JOIN (
          SELECT prompt, persona, age AS persona_age, sex AS persona_sex, occupation AS persona_occupation,
            city AS persona_city, state AS persona_state
          FROM (FROM links WHERE file = ${file} AND position >= ${from} AND position < ${to})
            LEFT JOIN prompts ON prompts.ordinal = promptOrdinal
            JOIN personas ON personas.ordinal = personaOrdinal
          ORDER BY position
        ) AS restored
      ) TO ${text(part)} (FORMAT parquet, ROW_GROUP_SIZE 4096, DICTIONARY_SIZE_LIMIT 0)`);
  } finally {
    connection.closeSync();
  }
}
