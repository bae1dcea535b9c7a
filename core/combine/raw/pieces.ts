import { randomUUID } from 'node:crypto';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { glob } from 'tinyglobby';
import { ColloquyError, InputError, messageOf } from '../../errors.ts';
import type { Database } from '../../storage/tables/database.ts';
import { identifier, readParquet, text } from '../../storage/tables/sql.ts';
import { csvPieces } from './csv-pieces.ts';
import { jsonPieces } from './json-pieces.ts';
import { parquetPieces } from './parquet-pieces.ts';
import { DOUBT, type Piece, type RawFile, type Reading } from './piece.ts';

/** The raw rows of some files, in pieces that can be converted apart. */
export async function* piecesOf(files: RawFile[], reading: Reading): AsyncGenerator<Piece> {
  const { group } = reading.source;
  yield* group ? regroup(files, group.by, reading) : inOrder(files, reading);
}

async function* inOrder(files: RawFile[], reading: Reading): AsyncGenerator<Piece> {
  for (const file of files) {
    const read = file.path.endsWith('.parquet') ? parquetPieces : file.path.endsWith('.csv') ? csvPieces : jsonPieces;
    try {
      yield* read(file, reading);
    } catch (error) {
      throw unreadable(error, { file: file.path }, reading);
    }
  }
}

/**
 * Deals rows into buckets on disk, so that those with one key meet in one piece however far apart they stood.
 * Grouping a whole file at once would not do: DuckDB cannot spill the lists that it builds.
 */
async function* regroup(files: RawFile[], key: string, reading: Reading): AsyncGenerator<Piece> {
  const bytes = files.reduce((sum, file) => sum + file.bytes * (/\.(gz|parquet)$/.test(file.path) ? 4 : 1), 0);
  const buckets = Math.max(1, Math.ceil((2 * bytes) / reading.pieceBytes));
  const dealt: string[] = [];
  const deal = (piece: Piece, folder: string) =>
    readPiece(piece, reading, async (db, query) => {
      await rm(folder, { recursive: true, force: true });
      await db.run(`
        SET partitioned_write_flush_threshold = ${Math.min(buckets * 2048, 65536)}; SET partitioned_write_max_open_files = 512;
        COPY (SELECT *, md5_number_lower(coalesce(${identifier(key)}, '')) % ${buckets} AS bucket FROM (${query}))
        TO ${text(folder)} (FORMAT parquet, PARTITION_BY (bucket), COMPRESSION uncompressed, ROW_GROUP_SIZE_BYTES '256KB',
          STRING_DICTIONARY_PAGE_SIZE_LIMIT 4096, WRITE_BLOOM_FILTER false)`);
    });
  // The next piece is cut and dealt while the last is still being dealt.
  let last: Promise<void> | undefined;
  let next: Promise<void> | undefined;
  try {
    for await (const piece of inOrder(files, reading)) {
      const folder = join(reading.scratch, randomUUID());
      dealt.push(folder);
      [last, next] = [next, deal(piece, folder)];
      next.catch(() => {});
      await last;
    }
    await next;
  } finally {
    await Promise.allSettled([next]);
  }
  for (let bucket = 0; bucket < buckets; bucket++) {
    const paths = (
      await Promise.all(dealt.map((folder) => glob(`bucket=${bucket}/*`, { cwd: folder, absolute: true })))
    ).flatMap((found) => found.sort());
    if (paths.length === 0) continue;
    const query = `FROM ${readParquet(...paths)}`;
    const { rows } = await reading.withDatabase((db) =>
      db.one<{ rows: number }>(`SELECT count(*)::DOUBLE AS rows ${query}`),
    );
    yield { file: files.map((file) => file.path).join(', '), query, rows, scratch: paths };
  }
}

/** Runs `work` on a piece's query, names the file and row in any failure, and deletes the piece. */
export async function readPiece<T>(
  piece: Piece,
  reading: Reading,
  work: (db: Database, query: string) => Promise<T>,
): Promise<T> {
  const { inDoubt } = piece;
  try {
    return await reading
      .withDatabase((db) => work(db, piece.query))
      .catch((error: unknown) => {
        if (!inDoubt || !messageOf(error).endsWith(DOUBT)) throw error;
        return reading.withDatabase((db) => db.run(inDoubt.check).then(() => work(db, inDoubt.query)));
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
