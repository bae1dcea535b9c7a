import { mkdtemp, readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { readParquet, text } from '../../storage/tables/sql.ts';
import { listSegments } from '../ledger/segments.ts';
import type { Dataset } from './conversation-tables.ts';

const RANGE_BYTES = 48e6;
const PLAIN = 'FORMAT parquet, COMPRESSION uncompressed, ROW_GROUP_SIZE 2048, DICTIONARY_SIZE_LIMIT 0';

/**
 * Writes a query of a dataset's conversations to Parquet files under `scratch` that hold its rows in input order, without the
 * `ordinal` column that the query must have. There is always at least one file.
 *
 * A plain ORDER BY runs out of memory, because DuckDB merges 122,880 rows at a time however long they are.
 * So rows are dealt to ranges of ordinals first, and each range is sorted alone.
 */
export async function sortedFiles({ db, folder, ledger }: Dataset, query: string, scratch: string): Promise<string[]> {
  const bytes = (await listSegments(folder)).reduce((sum, segment) => sum + segment.bytes, 1);
  const { records } = await db.one<{ records: number }>(
    `SELECT count(*)::DOUBLE AS records FROM ${ledger.executions} WHERE judgedRecord IS NULL`,
  );
  const rangeRows = Math.max(1, Math.floor((RANGE_BYTES * records) / bytes));
  const home = await mkdtemp(join(scratch, 'sorted-'));
  const dealt = join(home, 'dealt');
  await db.run(`
    SET partitioned_write_flush_threshold = ${Math.min(rangeRows, 2048)};
    SET partitioned_write_max_open_files = 8;
    COPY (SELECT *, ordinal // ${rangeRows} AS span FROM (${query})) TO ${text(dealt)} (${PLAIN}, PARTITION_BY span);
    -- From here, so that the files' row groups depend on the rows alone.
    SET threads = 1`);

  const spans = (await readdir(dealt)).map((name) => Number(name.slice('span='.length))).sort((a, b) => a - b);
  const paths: string[] = [];
  const write = async (rows: string): Promise<void> => {
    const path = join(home, `${paths.length}.parquet`);
    await db.run(`COPY (SELECT * EXCLUDE (ordinal) FROM (${rows}) ORDER BY ordinal) TO ${text(path)} (${PLAIN})`);
    paths.push(path);
  };
  for (const span of spans) {
    const pile = join(dealt, `span=${span}`);
    await write(`FROM ${readParquet(...(await readdir(pile)).map((name) => join(pile, name)))}`);
    await rm(pile, { recursive: true });
  }
  if (paths.length === 0) await write(`FROM (${query}) LIMIT 0`);
  await db.run('RESET threads');
  return paths;
}
