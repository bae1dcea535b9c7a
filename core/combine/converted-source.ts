import { glob, readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { InputError } from '../errors.ts';
import { counted, formatShare } from '../format.ts';
import { FORMAT, readStored, writeJson } from '../storage/folder/durable-file.ts';
import type { FileAccess } from '../storage/folder/file-access.ts';
import type { OutputFolder } from '../storage/folder/output-folder.ts';
import type { SourceRecord } from '../storage/release/manifest.ts';
import { CATALOG, sourceNamed } from './catalog.ts';
import { convertFiles, recipeOf, type Batch } from './convert-files.ts';
import { downloadFiles, localFiles } from './source-files.ts';
import { addTallies, type Tally } from './tally.ts';

/** `private/sources/<name>/source.json`: the conversion that releases are made from. */
export interface ConvertedSource {
  format: number;
  name: string;
  recipe: string;
  origin: Omit<SourceRecord, 'name'>;
  upstreamFiles?: number;
  tally: Tally;
  batches: Batch[];
}

export interface Conversion {
  folder: OutputFolder;
  run: number;
  access: FileAccess;
  /** A folder to read instead of downloading. */
  raw?: string;
  env?: NodeJS.ProcessEnv;
  signal?: AbortSignal;
  onProgress?: (progress: string) => void;
}

export const sourceFolder = (folder: OutputFolder, name: string): string => folder.private('sources', name);
const recordPath = (folder: OutputFolder, name: string) => join(sourceFolder(folder, name), 'source.json');

/** The sources that a folder holds, in the catalog's order. */
export async function convertedSources(folder: OutputFolder): Promise<ConvertedSource[]> {
  const records = await Promise.all(CATALOG.map(({ name }) => readStored<ConvertedSource>(recordPath(folder, name))));
  return records.filter((record) => record !== undefined);
}

/** Whether an earlier version of Colloquy converted the source, by rules or from a revision that have changed since. */
export const isOutdated = ({ name, recipe }: ConvertedSource): boolean => recipe !== recipeOf(sourceNamed(name));

/** Fetches and converts a source. Until that has succeeded, the folder keeps any earlier conversion of it. */
export async function convertSource(name: string, conversion: Conversion): Promise<ConvertedSource> {
  const { folder, run, access, raw, env = process.env, signal, onProgress } = conversion;
  const source = sourceNamed(name);
  const recipe = recipeOf(source);
  const held = await readStored<ConvertedSource>(recordPath(folder, name));
  // A finished download is not checked again, so that the raw files may be cleared from the cache.
  if (raw === undefined && held?.origin.revision && held.recipe === recipe) return held;

  const { files, ...found } =
    raw === undefined
      ? await downloadFiles(source, folder.private('downloads'), env, {
          signal,
          onProgress: ({ file, bytes, total }) => onProgress?.(`downloading ${file}, ${formatShare(bytes, total)}`),
        })
      : await localFiles(source, raw, access);
  onProgress?.(`converting ${counted(files.length, 'file')}`);
  const home = sourceFolder(folder, name);
  const onBatch = (done: number, total: number) => onProgress?.(`converted ${done} of ${counted(total, 'file')}`);
  const batches = await convertFiles(source, files, home, { signal, onBatch });

  const tally = addTallies(batches.map((batch) => batch.tally));
  if (tally.rows === 0) {
    const [first] = tally.problems;
    const why = first
      ? `${first.file}, row ${first.row}: ${first.problem}`
      : Object.keys(tally.dropped).join(', ') || 'its files are empty';
    throw new InputError(`No row could be converted (${why}). Use the files that ${source.repo} publishes.`);
  }
  const record = { format: FORMAT, name, recipe, ...found, tally, batches };
  await folder.asRun(run, async () => {
    await writeJson(recordPath(folder, name), record);
    const kept = new Set(['source.json', ...batches.map((batch) => batch.id)]);
    for (const entry of await readdir(home)) {
      if (!kept.has(entry)) await rm(join(home, entry), { recursive: true, force: true });
    }
  });
  return record;
}

export async function removeSource(folder: OutputFolder, name: string): Promise<void> {
  // The record goes first, so that a kill cannot leave one whose shards are gone.
  await rm(recordPath(folder, name), { force: true });
  await rm(sourceFolder(folder, name), { recursive: true, force: true });
}

/** Deletes the pieces that a killed run left. Its finished batches stay. */
export async function clearScratch(folder: OutputFolder, name: string): Promise<void> {
  const cwd = sourceFolder(folder, name);
  for await (const left of glob('scratch-*', { cwd })) {
    await rm(join(cwd, left), { recursive: true, force: true, maxRetries: 3 });
  }
}
