import { randomUUID } from 'node:crypto';
import { glob, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { ColloquyError, InputError, messageOf } from '../../errors.ts';
import type { Database } from '../../storage/tables/database.ts';
import { identifier, readParquet, text } from '../../storage/tables/sql.ts';
import { csvPieces } from './csv-pieces.ts';
import { jsonPieces } from './json-pieces.ts';
import { parquetPieces } from './parquet-pieces.ts';
import { MAYBE_NESTED, ScatteredGroupError, type Piece, type RawFile, type Reading } from './piece.ts';
import { asUtf8 } from './utf8-copy.ts';

/** Whether the files can be cut between groups as they are read. That fails with `ScatteredGroupError` if not. */
export function mayGroupInPlace(files: RawFile[]): boolean {
  return files.length === 1 && files.every((file) => file.path.endsWith('.csv'));
}

/** The raw rows of some files, in pieces that can be converted independently. */
export async function* piecesOf(files: RawFile[], reading: Reading): AsyncGenerator<Piece> {
  const { source, groupsInPlace } = reading;
  yield* source.group && !groupsInPlace ? regroup(files, source.group.by, reading) : inOrder(files, reading);
}

async function* inOrder(files: RawFile[], reading: Reading): AsyncGenerator<Piece> {
  for (const file of files) {
    const read = file.path.endsWith('.parquet') ? parquetPieces : file.path.endsWith('.csv') ? csvPieces : jsonPieces;
    try {
      yield* read(read === parquetPieces ? file : await asUtf8(file, reading), reading);
    } catch (error) {
      if (error instanceof ScatteredGroupError) throw error;
      throw unreadable(error, { file: file.path }, reading);
    }
  }
}

/**
 * Splits rows into buckets on disk by key, so that a group ends up in one piece however far apart its rows were.
 * Grouping a whole file at once would run out of memory, because DuckDB cannot spill the lists that it builds.
 */
async function* regroup(files: RawFile[], key: string, reading: Reading): AsyncGenerator<Piece> {
  const bytes = files.reduce((sum, file) => sum + file.bytes * (/\.(gz|parquet)$/.test(file.path) ? 4 : 1), 0);
  const buckets = Math.max(1, Math.ceil((2 * bytes) / reading.pieceBytes));
  const bucketFolders: string[] = [];
  const splitPiece = (piece: Piece, folder: string) =>
    readPiece(piece, reading, async (db, query) => {
      await rm(folder, { recursive: true, force: true });
      await db.run(`
        SET partitioned_write_flush_threshold = ${Math.min(buckets * 2048, 65536)}; SET partitioned_write_max_open_files = 512;
        COPY (SELECT *, md5_number_lower(coalesce(${identifier(key)}, '')) % ${buckets} AS bucket FROM (${query}))
        TO ${text(folder)} (FORMAT parquet, PARTITION_BY (bucket), COMPRESSION uncompressed, ROW_GROUP_SIZE_BYTES '256KB',
          STRING_DICTIONARY_PAGE_SIZE_LIMIT 4096, WRITE_BLOOM_FILTER false)`);
    });
  // Two pieces are split into buckets at a time.
  let last: Promise<void> | undefined;
  let next: Promise<void> | undefined;
  try {
    for await (const piece of inOrder(files, reading)) {
      const folder = join(reading.scratch, randomUUID());
      bucketFolders.push(folder);
      [last, next] = [next, splitPiece(piece, folder)];
      next.catch(() => {});
      await last;
    }
    await next;
  } finally {
    await Promise.allSettled([next]);
  }
  for (let bucket = 0; bucket < buckets; bucket++) {
    const paths = (await Promise.all(bucketFolders.map((folder) => filesOfBucket(folder, bucket)))).flat();
    if (paths.length === 0) continue;
    const query = `FROM ${readParquet(...paths)}`;
    const { rows } = await reading.withDatabase((db) =>
      db.one<{ rows: number }>(`SELECT count(*)::DOUBLE AS rows ${query}`),
    );
    yield { file: files.map((file) => file.path).join(', '), query, rows, scratch: paths };
  }
}

async function filesOfBucket(folder: string, bucket: number): Promise<string[]> {
  const paths = await Array.fromAsync(glob(`bucket=${bucket}/*`, { cwd: folder }));
  return paths.sort().map((path) => join(folder, path));
}

/** Runs `work` on a piece's query, names the file and row in any failure, and deletes the piece. */
export async function readPiece<T>(
  piece: Piece,
  reading: Reading,
  work: (db: Database, query: string) => Promise<T>,
): Promise<T> {
  const { ifMaybeNested } = piece;
  try {
    return await reading
      .withDatabase((db) => work(db, piece.query))
      .catch((error: unknown) => {
        if (!ifMaybeNested || !messageOf(error).endsWith(MAYBE_NESTED)) throw error;
        return reading.withDatabase((db) => db.run(ifMaybeNested.check).then(() => work(db, ifMaybeNested.query)));
      });
  } catch (error) {
    throw unreadable(error, piece, reading);
  } finally {
    for (const path of piece.scratch ?? []) await rm(path, { force: true });
  }
}

function unreadable(error: unknown, { file, before = 0 }: Pick<Piece, 'file' | 'before'>, reading: Reading): unknown {
  if (reading.signal?.aborted) return reading.signal.reason;
  const message = messageOf(error);
  if (/^Out of Memory|No space left/i.test(message)) {
    return new ColloquyError(`Cannot convert ${file}: ${message.split('\n')[0]}`);
  }
  const [first = '', ...more] = message.replace(/^[\w ]+ Error: /, '').split('\n');
  const cause = first
    // DuckDB counts within the piece, and for bad syntax it counts one too many.
    .replace(/^Malformed JSON in file .* in line (\d+):/, (_, line) => `row ${before + Number(line) - 1} is not JSON:`)
    .replace(
      /^JSON transform error in file .* in line (\d+):/,
      (_, line) => `row ${before + Number(line)} has an unknown layout:`,
    )
    .replace(/^CSV Error on Line: (\d+)/, (_, line) => {
      const why = more.find((detail) => /^(Expected|Value with|Invalid|Maximum)/.test(detail)) ?? '';
      return `row ${before + Number(line)} is not valid CSV. ${why}`;
    });
  return new InputError(
    `Cannot read ${file}: ${cause.slice(0, 400).replace(/[. ]+$/, '')}. Replace it with the file that ${reading.source.repo} publishes.`,
  );
}
