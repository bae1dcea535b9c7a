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
import type { Piece, RawFile, Reading } from './raw/piece.ts';
import { piecesOf, readPiece } from './raw/pieces.ts';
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

// A piece has one thread, so its bytes do not depend on the machine. Each takes one of Node's four I/O threads.
const lanes = new Semaphore(Math.min(availableParallelism(), 3));

const digest = (value: unknown) => createHash('sha256').update(JSON.stringify(value)).digest('hex').slice(0, 24);

/** Changes when a source would be converted differently. */
export const recipeOf = (source: Source): string =>
  digest([VERSION, source.revision, source.files, source.columns, conversionSql(source)]);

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

  // Two files at a time: while one is being cut, the pieces of the other keep the lanes busy.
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
  const id = digest([recipeOf(reading.source), reading.pieceBytes, files.map((file) => [file.path, file.version])]);
  const finished = await readStored<Batch>(join(folder, id, 'batch.json'));
  if (finished) return finished;

  const draft = await mkdtemp(join(reading.scratch, 'batch-'));
  const started: ReturnType<typeof writeShard>[] = [];
  let hasFailed = false;
  try {
    for await (const piece of piecesOf(files, reading)) {
      if (hasFailed) break;
      const [, release] = await lanes.acquire();
      const shard = writeShard(piece, draft, `${started.length}.parquet`, reading, release);
      shard.catch(() => (hasFailed = true));
      started.push(shard);
    }
  } finally {
    await Promise.allSettled(started);
  }
  const parts = await whenAllEnd(started);
  const tally = addTallies(parts.map((part) => part.tally));
  const batch = {
    format: FORMAT,
    id,
    split: splitOfFile(files[0]?.path ?? ''),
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

async function writeShard(
  piece: Piece,
  draft: string,
  path: string,
  reading: Reading,
  releaseLane: () => void,
): Promise<{ tally: Tally; shard?: ReleaseFile }> {
  const to = join(draft, path);
  const convert = (db: Database, query: string) => convertPiece(db, reading.source, query, to);
  const tally = await readPiece(piece, reading, convert).finally(releaseLane);
  // A mapping that joins or groups could lose a row, so its count is held against one made by other means.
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
