import { randomUUID } from 'node:crypto';
import { readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { ColloquyError, InputError, messageOf } from '../../errors.ts';
import { identifier, readParquet, text } from '../../tables/sql.ts';
import { csvPieces } from './csv-pieces.ts';
import { jsonPieces } from './json-pieces.ts';
import { parquetPieces } from './parquet-pieces.ts';
import type { Piece, RawFile, Reading } from './piece.ts';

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
  const folder = join(reading.scratch, randomUUID());
  let dealt = 0;
  for await (const piece of inOrder(files, reading)) {
    await readPiece(piece, reading, () =>
      reading.withDatabase((db) =>
        db.run(`
          SET partitioned_write_flush_threshold = 32768; SET partitioned_write_max_open_files = 256;
          COPY (SELECT *, md5_number_lower(coalesce(${identifier(key)}, '')) % ${buckets} AS bucket FROM (${piece.query}))
          TO ${text(folder)} (FORMAT parquet, PARTITION_BY (bucket), OVERWRITE_OR_IGNORE, COMPRESSION uncompressed,
            FILENAME_PATTERN '${String(dealt++).padStart(6, '0')}-{i}', ROW_GROUP_SIZE 2048, DICTIONARY_SIZE_LIMIT 0)`),
      ),
    );
  }
  for (let bucket = 0; bucket < buckets; bucket++) {
    const scratch = join(folder, `bucket=${bucket}`);
    const names = await readdir(scratch).catch(() => []);
    if (names.length === 0) continue;
    const query = `FROM ${readParquet(...names.sort().map((name) => join(scratch, name)))}`;
    yield { file: files.map((file) => file.path).join(', '), query, scratch };
  }
}

/** Runs `work` on a piece, names the file and row in any failure, and deletes the piece. */
export async function readPiece<T>(piece: Piece, reading: Reading, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    throw unreadable(error, piece, reading);
  } finally {
    if (piece.scratch) await rm(piece.scratch, { recursive: true, force: true });
  }
}

function unreadable(error: unknown, { file, before = 0 }: Pick<Piece, 'file' | 'before'>, reading: Reading): unknown {
  if (reading.signal?.aborted) return reading.signal.reason;
  const message = messageOf(error);
  if (/^Out of Memory|No space left|^ENOSPC/i.test(message) || /No space left/.test(message)) {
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
      return `row ${Number(line) - 1} is not valid CSV. ${why}`;
    });
  return new InputError(
    `Cannot read ${file}: ${cause.slice(0, 400).replace(/[. ]+$/, '')}. Replace it with the file that ${reading.source.repo} publishes.`,
  );
}
