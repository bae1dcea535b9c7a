import { createWriteStream } from 'node:fs';
import { rm } from 'node:fs/promises';
import { pipeline } from 'node:stream/promises';
import { createGzip } from 'node:zlib';
import type { Database } from '../../storage/tables/database.ts';
import { fileList, identifier, text } from '../../storage/tables/sql.ts';
import type { Table } from '../../storage/tables/table.ts';
import type { Candidate } from './choose-rows.ts';
import { randomKey } from './draw-rows.ts';
import type { ExportFormat, FileType } from './formats.ts';
import { lineOffsets, linesInOrder } from './line-file.ts';
import { chosenRows, columnsOf, MAX_PART_ROWS, type Part } from './parts.ts';

const ROW_GROUP_BYTES = 32e6;
const MIN_ROW_BYTES = 300;

/**
 * Hugging Face `datasets` infers a JSON file's schema from its first 10 MB, and fails on a later row that needs more.
 * This limit is lower because a candidate's `bytes` is an estimate.
 */
const SCHEMA_SAMPLE_BYTES = 4e6;

/** One file to write: the rows that are held out, or the others. */
export interface FileToWrite {
  path: string;
  fileType: FileType;
  isHoldout: boolean;
  format: ExportFormat;
  /** The select list, which is the same for the export and its holdout. */
  columns: string;
  /** The seed to shuffle by. Without one, rows keep the order of their inputs. */
  shuffleSeed: number | undefined;
  signal: AbortSignal | undefined;
}

/** Writes the chosen rows of one file, and returns their number. */
export async function writeRows(
  db: Database,
  parts: readonly Part[],
  candidates: Table<Candidate>,
  file: FileToWrite,
): Promise<number> {
  const rows = await db.createView<Candidate>(
    'rows_to_write',
    `FROM ${candidates} WHERE reason IS NULL AND isHeldOut = ${file.isHoldout}`,
  );
  const { count, rowBytes } = await db.one<{ count: number; rowBytes: number }>(`
    SELECT coalesce(sum(count), 0)::DOUBLE AS count, greatest(max(bytes), ${MIN_ROW_BYTES})::DOUBLE AS rowBytes
    FROM (SELECT count(*) AS count, avg(bytes) AS bytes FROM ${rows} GROUP BY rowId // ${MAX_PART_ROWS})`);
  const selects = (await chosenRows(db, parts, rows)).map(
    (partRows) => `SELECT ${file.columns} FROM (${file.format.prepare(partRows)})`,
  );
  const query = selects.join(' UNION ALL BY NAME ');
  const order = count > 1 ? await orderOf(db, rows, file) : undefined;
  if (order) await writeReordered(db, query, order, file, rowBytes);
  else await writeQuery(db, query, file, rowBytes);
  return count;
}

/** The index in input order of each row of the file. It is undefined if the file keeps the input order. */
async function orderOf(db: Database, rows: Table<Candidate>, file: FileToWrite): Promise<number[] | undefined> {
  const hasSchemaSample = file.format.structures !== undefined && file.fileType.startsWith('.jsonl');
  if (file.shuffleSeed === undefined && !hasSchemaSample) return undefined;
  const key = file.shuffleSeed === undefined ? 'rowId' : randomKey('shuffle', file.shuffleSeed);
  // The first row with each structure moves to the front if it would come too late for the schema.
  const ordered = await db.all<{ line: number; isLate: boolean }>(`
    WITH placed AS (
      SELECT (row_number() OVER (ORDER BY rowId) - 1)::DOUBLE AS line, ${key} AS key, structures,
        sum(bytes) OVER (ORDER BY ${key}) - bytes AS bytesBefore FROM ${rows}),
    late AS (
      SELECT arg_min(line, key) FROM (SELECT *, unnest(structures) AS structure FROM placed) WHERE ${hasSchemaSample}
      GROUP BY structure HAVING min(bytesBefore) > ${SCHEMA_SAMPLE_BYTES})
    SELECT line, line IN (FROM late) AS isLate FROM placed ORDER BY isLate DESC, key`);
  return file.shuffleSeed === undefined && !ordered[0]?.isLate ? undefined : ordered.map(({ line }) => line);
}

async function writeQuery(db: Database, query: string, file: FileToWrite, rowBytes: number): Promise<void> {
  if (file.fileType === '.arrow') {
    const { writeArrow } = await import('./write-arrow.ts');
    return writeArrow(db.chunks(query), file.path, file.signal);
  }
  const copyOptions = {
    '.jsonl': 'FORMAT json',
    '.jsonl.gz': 'FORMAT json, COMPRESSION gzip',
    '.parquet': `FORMAT parquet, COMPRESSION snappy, ROW_GROUP_SIZE ${Math.ceil(ROW_GROUP_BYTES / rowBytes)}`,
  };
  return db.run(`COPY (${query}) TO ${text(file.path)} (${copyOptions[file.fileType]})`);
}

/** Sorting gigabytes of text in DuckDB runs out of memory, so the rows are written as lines, and the lines are moved. */
async function writeReordered(db: Database, query: string, order: number[], file: FileToWrite, rowBytes: number) {
  const { path, fileType, signal } = file;
  const unordered = `${path}.unordered`;
  await writeQuery(db, query, { ...file, fileType: '.jsonl', path: unordered }, rowBytes);
  const offsets = await lineOffsets(unordered, signal);
  const ordered = fileType.startsWith('.jsonl') ? path : `${path}.ordered`;
  const lines = linesInOrder(unordered, offsets, order);
  if (fileType === '.jsonl.gz') await pipeline(lines, createGzip(), createWriteStream(ordered), { signal });
  else await pipeline(lines, createWriteStream(ordered), { signal });
  await rm(unordered);
  if (ordered === path) return;

  const columns = Object.entries(await columnsOf(db, query)).map(
    ([name, type]) => `${identifier(name)}: ${text(type)}`,
  );
  const maxLineBytes = offsets.reduce((max, end, at) => Math.max(max, end - (offsets[at - 1] ?? 0)), 0);
  const reread = `FROM read_json(${fileList([ordered])}, format = 'newline_delimited', hive_partitioning = false,
    columns = {${columns.join(', ')}}, maximum_object_size = ${maxLineBytes + 1})`;
  await writeQuery(db, reread, file, rowBytes);
  await rm(ordered);
}
