import { createHash } from 'node:crypto';
import { mkdir, mkdtemp, rename, rm, stat } from 'node:fs/promises';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { Semaphore } from 'async-mutex';
import { hasCode } from '../errors.ts';
import { VERSION } from '../package.ts';
import { FORMAT, readStored, syncPath, writeJson } from '../storage/folder/durable-file.ts';
import { sha256OfFile, type ReleaseFile } from '../storage/release/manifest.ts';
import { Database } from '../storage/tables/database.ts';
import { conversionSql, convertPiece } from './convert-piece.ts';
import { ScatteredGroupError, type Piece, type RawFile, type RawRow, type Reading } from './raw/piece.ts';
import { mayGroupInPlace, piecesOf, readPiece } from './raw/pieces.ts';
import type { Source } from './schema/source.ts';
import { splitOfFile, SPLITS, type Split } from './schema/splits.ts';
import { addTallies, type Tally } from './tally.ts';

export interface VersionedFile extends RawFile {
  /** Changes whenever the content does. */
  version: string;
}

/** The result of one raw file, or of those that must be read together. A run continues from the batches it finished. */
export interface Batch {
  format: number;
  /** Its folder's name. */
  id: string;
  split: Split;
  tally: Tally;
  shards: ReleaseFile[];
}

export interface ConvertOptions {
  signal?: AbortSignal;
  onBatch?: (done: number, total: number) => void;
  pieceBytes?: number;
}

const PIECE_BYTES = 128 << 20;

// Each piece is converted on one thread, so that its bytes do not depend on the machine. It also occupies one of
// Node's four I/O threads, so at most three run at once.
const conversionSlots = new Semaphore(Math.min(availableParallelism(), 3));

const digest = (value: unknown) => createHash('sha256').update(JSON.stringify(value)).digest('hex').slice(0, 24);

/** Change this when the readers would give other rows for the same upstream files. Every source is then converted again. */
const READER_VERSION = '0.1.0';

/** A hash that changes when a source would be converted differently. */
export function recipeOf(source: Source): string {
  const { revision, files, columns, split } = source;
  return digest([READER_VERSION, revision, files, columns, conversionSql(source), ...(split ? [split] : [])]);
}

/** Converts files into batches under `folder`, other than those that it holds already. */
export async function convertFiles(
  source: Source,
  files: VersionedFile[],
  folder: string,
  options: ConvertOptions = {},
): Promise<Batch[]> {
  const sets =
    source.group?.over === 'split'
      ? SPLITS.map((split) => files.filter((file) => splitOfFile(file.path) === split)).filter((set) => set.length > 0)
      : files.map((file) => [file]);
  await mkdir(folder, { recursive: true });
  const scratch = await mkdtemp(join(folder, 'scratch-'));
  const { signal, pieceBytes = PIECE_BYTES } = options;
  const withDatabase: Reading['withDatabase'] = (work) =>
    Database.with({ spillIn: scratch, threads: 1, memoryLimit: '600MB', signal }, async (db) => {
      // One thread keeps the order anyway, and row groups can be bounded by size only with this off.
      await db.run('SET preserve_insertion_order = false');
      return work(db);
    });
  const reading = { source, scratch, pieceBytes, signal, withDatabase };

  // Two files at a time: while one is being cut, the pieces of the other are converted.
  const readers = new Semaphore(2);
  let [done, hasFailed] = [0, false];
  const convert = async (set: VersionedFile[]) => {
    if (hasFailed) return [];
    try {
      const batch = await convertBatch(set, folder, reading);
      options.onBatch?.(++done, sets.length);
      return [batch];
    } catch (error) {
      hasFailed = true;
      throw error;
    }
  };
  try {
    return (await whenAllEnd(sets.map((set) => readers.runExclusive(() => convert(set))))).flat();
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}

async function convertBatch(files: VersionedFile[], folder: string, reading: Reading): Promise<Batch> {
  const id = digest([
    VERSION,
    recipeOf(reading.source),
    reading.pieceBytes,
    files.map((file) => [file.path, file.version]),
  ]);
  const finished = await readStored<Batch>(join(folder, id, 'batch.json'));
  if (finished) return finished;

  const { draft, parts } = await writeShards(files, { ...reading, groupsInPlace: mayGroupInPlace(files) }).catch(
    (error: unknown) => {
      if (error instanceof ScatteredGroupError) return writeShards(files, reading);
      throw error;
    },
  );
  const tally = addTallies(parts.map((part) => part.tally));
  const batch = {
    format: FORMAT,
    id,
    split: reading.source.split ?? splitOfFile(files[0]?.path ?? ''),
    tally,
    shards: parts.flatMap((part) => part.shard ?? []),
  };
  await writeJson(join(draft, 'batch.json'), batch);
  // Another attempt may have finished first, with the same bytes.
  await rename(draft, join(folder, id)).catch((error: unknown) => {
    if (!hasCode(error, 'ENOTEMPTY') && !hasCode(error, 'EEXIST')) throw error;
  });
  return batch;
}

/** Writes one shard for each piece, into a new folder. */
async function writeShards(files: RawFile[], reading: Reading) {
  const draft = await mkdtemp(join(reading.scratch, 'batch-'));
  const started: ReturnType<typeof writeShard>[] = [];
  let hasFailed = false;
  try {
    for await (const piece of piecesOf(files, reading)) {
      if (hasFailed) break;
      const [, release] = await conversionSlots.acquire();
      const shard = writeShard(piece, draft, `${started.length}.parquet`, reading, release);
      shard.catch(() => (hasFailed = true));
      started.push(shard);
    }
  } finally {
    await Promise.allSettled(started);
  }
  return { draft, parts: await whenAllEnd(started) };
}

async function writeShard(
  piece: Piece,
  draft: string,
  path: string,
  reading: Reading,
  releaseSlot: () => void,
): Promise<{ tally: Tally; shard?: ReleaseFile }> {
  const to = join(draft, path);
  const convert = async (db: Database, query: string) =>
    convertPiece(db, reading.source, await db.createView<RawRow>('piece', query), to);
  const tally = await readPiece(piece, reading, convert).finally(releaseSlot);
  // A mapping that joins or groups could lose a row, so its count is checked against the reader's own.
  if (tally.raw !== (piece.rows ?? tally.raw)) {
    throw new Error(`${tally.raw} rows are accounted for in a part of ${piece.file} that has ${piece.rows}`);
  }
  if (tally.rows === 0) return rm(to).then(() => ({ tally }));
  const [sha256, { size }] = await Promise.all([sha256OfFile(to), stat(to), syncPath(to)]);
  return { tally, shard: { path, bytes: size, sha256 } };
}

/** Like `Promise.all`, but nothing is still running when it fails, and the failure is always the first in order. */
async function whenAllEnd<T>(tasks: Promise<T>[]): Promise<T[]> {
  return (await Promise.allSettled(tasks)).map((outcome) => {
    if (outcome.status === 'rejected') throw outcome.reason;
    return outcome.value;
  });
}
